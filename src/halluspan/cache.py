"""Folders that are made once and kept in Hugging Face's assets cache, which is safe to delete."""

import hashlib
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from halluspan.files.atomic import LEDGER, new_folder

KEPT_DAYS = 90


def cached_folder(kind: str, key: bytes, fill: Callable[[Path], None]) -> Path:
    """Of processes that start together one fills the folder, and the others wait for it."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    home = Path(HF_ASSETS_CACHE, "halluspan", kind)
    folder = home / hashlib.sha256(key).hexdigest()[:16]
    if not folder.is_dir():
        from filelock import FileLock

        home.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                _drop_unused(home, folder)
                with new_folder(folder, LEDGER) as fresh:
                    fill(fresh)
    # A cache that was baked into an image may be read-only.
    with suppress(OSError):
        folder.touch()
    return folder


def _drop_unused(home: Path, wanted: Path) -> None:
    """Also what a killed attempt at the wanted folder left."""
    for other in home.iterdir():
        with suppress(OSError):
            stale = time.time() - other.stat().st_mtime > KEPT_DAYS * 86400
            if other.is_dir() and (stale or other.name.startswith(f".{wanted.name}.")):
                # Renamed first, so that nobody meets half a folder.
                shutil.rmtree(other.rename(home / f".{other.name}.old"))
