"""Requests pages as a browser would: compressed, over a keep-alive connection."""

import gzip
import http.client
import itertools
import math
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

from commands import BenchError, require


class Reader:
    def __init__(self, port: int) -> None:
        self.port = port
        # This timeout is longer than the server's own limit on a request.
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=150)

    def close(self) -> None:
        self._connection.close()

    def get(self, path: str, showing: str = "") -> float:
        """Fetches a page, and returns the milliseconds until its last byte."""
        began = time.perf_counter()
        try:
            self._connection.request("GET", path, headers={"Accept-Encoding": "gzip"})
            response = self._connection.getresponse()
            body = response.read()
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise BenchError(f"{path}: {error!r}") from error
        milliseconds = 1000 * (time.perf_counter() - began)
        require(response.status == 200, f"{path} answered {response.status}")
        if showing:
            packed = response.getheader("Content-Encoding") == "gzip"
            page = gzip.decompress(body) if packed else body
            require(showing.encode() in page, f"{path} does not show {showing!r}")
        return milliseconds


@dataclass
class LoadResult:
    milliseconds: list[float] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    seconds: float = 0

    def percentile_95(self) -> float:
        """Returns the nearest-rank 95th percentile of the successful requests' times."""
        ordered = sorted(self.milliseconds)
        return ordered[math.ceil(0.95 * len(ordered)) - 1] if ordered else math.nan


def in_turn(paths: Sequence[str], readers: int) -> list[Iterable[str]]:
    """Gives each reader the same paths in an endless cycle, each starting one path further on."""
    return [itertools.islice(itertools.cycle(paths), first, None) for first in range(readers)]


def run_readers(
    port: int, paths_by_reader: Sequence[Iterable[str]], is_done: Callable[[float], bool]
) -> LoadResult:
    """Has each reader request its own paths, without pause, until `is_done(seconds)`."""
    reading = LoadResult()
    began = time.perf_counter()

    def read(paths: Iterable[str]) -> None:
        with closing(Reader(port)) as reader:
            for path in paths:
                if is_done(time.perf_counter() - began):
                    return
                try:
                    reading.milliseconds.append(reader.get(path))
                except BenchError as failure:
                    reading.failures.append(str(failure))

    with ThreadPoolExecutor(len(paths_by_reader)) as pool:
        list(pool.map(read, paths_by_reader))
    reading.seconds = time.perf_counter() - began
    return reading
