"""The parts of the back ends' harness that need no jail."""

import pytest

from service import container, jail
from service.supervision import own_seconds


def test_time_spent_waiting_for_a_core_is_not_the_apps():
    assert own_seconds(elapsed=90, running=3, queued=87) == 3
    # An app that only sleeps has waited for nobody.
    assert own_seconds(elapsed=90, running=0, queued=0) == 90
    # An app's own threads can queue behind each other for longer than the clock has run.
    assert own_seconds(elapsed=90, running=180, queued=4000) == 90


def test_no_link_leads_a_helper_out_of_the_root(tmp_path, monkeypatch):
    root, outside = tmp_path / "root", tmp_path / "outside"
    root.mkdir()
    outside.mkdir()
    (outside / "secret").write_text("kept")
    (root / "file").symlink_to(outside / "secret")
    (root / "folder").symlink_to("../outside")
    monkeypatch.setattr(jail, "ROOT", str(root))

    for path in ("/file", "/folder/secret", "../outside/secret"):
        with pytest.raises(OSError):
            container.read_inside(path)
    with pytest.raises(OSError):
        container.write_inside("/folder/secret", b"changed")
    container.write_inside("/file", b"own")
    container.write_inside("/new/folder/file", b"deep")
    assert (outside / "secret").read_text() == "kept"
    assert [container.read_inside(path) for path in ("/file", "/new/folder/file")] == [
        b"own",
        b"deep",
    ]


def test_a_log_is_cut_to_its_end_and_loses_its_colours(tmp_path):
    log = tmp_path / "log"
    log.write_text("a" * 5000 + "\n\x1b[31mWARNING\x1b[0m\0\n")
    text = jail.tail(str(log))
    assert text.startswith("…a") and text.endswith("a\nWARNING") and len(text) < 3000
