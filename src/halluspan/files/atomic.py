"""Outputs appear whole or not at all."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from halluspan.errors import HalluspanError

# In each folder that we write: the names of our own files there.
LEDGER = ".halluspan-files"


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    """A scratch folder on the same file system as `path`, so that a rename is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
        yield Path(scratch)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a path to write; it replaces `path` only if the block succeeds."""
    if path.is_dir():
        raise HalluspanError(f"{path} is a folder; name a file")
    with _beside(path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


def check_replaceable(path: Path, marker: str) -> None:
    """Refuse a folder that holds something, unless its `marker` file shows that we wrote it."""
    if path.exists() and not (path / marker).exists() and (path.is_file() or any(path.iterdir())):
        raise HalluspanError(f"{path} holds files that this command did not write; name a new folder")


@contextmanager
def new_folder(path: Path, marker: str) -> Iterator[Path]:
    """Yield an empty folder to fill, `marker` included; it replaces `path` only if the block succeeds.

    Files that the user added to the old folder are carried over: only what we wrote is replaced.
    """
    path = path.resolve()
    check_replaceable(path, marker)
    with _beside(path) as scratch:
        fresh = scratch / "new"
        fresh.mkdir()
        yield fresh
        written = _files(fresh)
        if path.exists():
            ledger = path / LEDGER
            ours = json.loads(ledger.read_bytes()) if ledger.exists() else []
            for name in set(_files(path)) - {LEDGER, *ours, *written}:
                (fresh / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(path / name, fresh / name, follow_symlinks=False)
        write_json(fresh / LEDGER, written)
        try:
            if path.exists():
                path.rename(scratch / "old")
            fresh.rename(path)
        finally:
            if not path.exists() and (scratch / "old").exists():
                (scratch / "old").rename(path)


def _files(folder: Path) -> list[str]:
    found = (path for path in folder.rglob("*") if path.is_file() or path.is_symlink())
    return sorted(path.relative_to(folder).as_posix() for path in found)


def write_text(path: Path, text: str) -> None:
    with new_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1, allow_nan=False) + "\n")


def json_line(row: Mapping[str, Any]) -> str:
    return json.dumps(row, ensure_ascii=False, default=str) + "\n"


def write_jsonl(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    # `backslashreplace` turns a lone surrogate into the JSON escape that it was read from.
    with new_file(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(map(json_line, rows))
