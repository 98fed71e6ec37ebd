"""Unpacks a source archive from pip's configured package index, without running any of it.

The arguments are the project, the archive's name, its SHA-256 digest, and the folder to create.
"""

import hashlib
import html
import importlib
import io
import re
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import urljoin


def download(project: str, archive: str) -> bytes:
    # `pip download` would run the archive's setup.py, so only pip's HTTP session is used. That
    # session has the user's proxy and credentials.
    command = importlib.import_module("pip._internal.commands").create_command("download")
    options, _ = command.parse_args([])
    session = command._build_session(options)
    name = re.sub("[-_.]+", "-", project).lower()
    page = session.get(f"{options.index_url.rstrip('/')}/{name}/", headers={"Accept": "text/html"})
    page.raise_for_status()
    for link in map(html.unescape, re.findall('href="([^"#]+)', page.text)):
        if link.endswith(f"/{archive}") or link == archive:
            response = session.get(
                urljoin(page.url, link), headers={"Accept-Encoding": "identity"}, stream=True
            )
            response.raise_for_status()
            return bytes(response.raw.read(decode_content=False))
    sys.exit(f"the package index has no {archive}")


def files(content: bytes) -> Iterator[tuple[str, bytes]]:
    """Yields the archive's regular files. Links are skipped, so none can lead out of the folder."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as zipped:
            yield from (
                (one.filename, zipped.read(one)) for one in zipped.infolist() if not one.is_dir()
            )
        return
    with tarfile.open(fileobj=io.BytesIO(content)) as packed:
        for member in packed:
            if member.isfile() and (file := packed.extractfile(member)):
                yield member.name, file.read()


def main(project: str, archive: str, digest: str, folder: str) -> None:
    content = download(project, archive)
    if hashlib.sha256(content).hexdigest() != digest:
        sys.exit(f"{archive} is not the archive that was pinned")
    for name, data in files(content):
        parts = PurePosixPath(name).parts[1:]
        if parts and ".." not in parts:
            path = Path(folder, *parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
