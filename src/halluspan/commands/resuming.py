"""An output that grows in a hidden folder beside its place, outlives a kill there, and moves when whole."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from halluspan.errors import HalluspanError


class Output:
    _partial: Path

    def __init__(self, path: Path) -> None:
        self._path, self._folder = path, path.with_name(f".{path.name}.progress")

    def resume(self, key: str, block_rows: int, count: int) -> int:
        """Continue the run whose fingerprint is `key`. Return how many of its `count` rows are done."""
        self._partial = self._folder / key
        done = 0
        if self._partial.exists():
            done, end = _whole_blocks(self._partial, block_rows, count)
            os.truncate(self._partial, end)
        elif self._folder.exists():
            print(
                "Starting anew: the saved progress is from other input, model or settings.", file=sys.stderr
            )
        if done:
            print(f"Resuming {self._path}: {done:,} of {count:,} rows are done.", file=sys.stderr)
        return done

    def append(self, lines: bytes) -> None:
        self._folder.mkdir(exist_ok=True)
        with self._partial.open("ab") as file:
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())

    def finish(self) -> None:
        # An input with no rows has made no file yet.
        self.append(b"")
        self._partial.replace(self._path)
        shutil.rmtree(self._folder)


@contextmanager
def open_output(path: Path) -> Iterator[Output]:
    """Refuse a second run onto `path`. The lock ends with its process, however that ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock, blocking=False))
        except Timeout:
            raise HalluspanError(f"another run is writing {path}") from None
        try:
            yield Output(path)
        finally:
            # Removed while it is held, or the next run's lock could be the one removed.
            with suppress(OSError):
                lock.unlink()


def _whole_blocks(path: Path, block_rows: int, count: int) -> tuple[int, int]:
    """The rows and bytes up to the last whole block before any torn line."""
    whole = 0, 0
    with path.open("rb") as file, suppress(ValueError):
        for number, line in enumerate(file, 1):
            json.loads(line)
            if line.endswith(b"\n") and (number % block_rows == 0 or number == count):
                whole = number, file.tell()
    return whole
