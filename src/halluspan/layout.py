"""Where the stages meet on disk: the files that describe a dataset, a model and a release."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from typing import Any

from halluspan.errors import HalluspanError

BUILD_FILE, DATASET_FORMAT = "build.json", 1
RESULTS_FILE, RESULTS_FORMAT = "results.json", 1
RELEASE_FILE, RELEASE_FORMAT = "release.json", 1
# A release's folders, each named as its kind of Hub repository, and each after those that it pins.
PARTS = ("dataset", "model", "space")
CARD = "README.md"
# A file of up to 64 of these is digested whole.
DIGEST_BLOCK = 1 << 18


def names_repo(name: str | Path) -> bool:
    """Whether this is a folder or could be a Hub id. A mistyped path is then not sent to the Hub."""
    return Path(name).is_dir() or (isinstance(name, str) and bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)))


def read_build(dataset: Path) -> dict[str, Any]:
    return read_versioned(dataset / BUILD_FILE, DATASET_FORMAT, "halluspan build")


def read_results(model: Path) -> dict[str, Any]:
    return read_versioned(model / RESULTS_FILE, RESULTS_FORMAT, "halluspan train` or `evaluate")


def read_release(release: Path) -> dict[str, Any]:
    return read_versioned(release / RELEASE_FILE, RELEASE_FORMAT, "halluspan release` or `cards")


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def weights_digest(path: Path) -> str:
    """Hashing a gigabyte takes seconds. Training changes weights throughout, or a head at one end."""
    size, digest = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as file:
        for start in (*range(0, size, max(size // 64, DIGEST_BLOCK)), max(size - DIGEST_BLOCK, 0)):
            file.seek(start)
            digest.update(file.read(DIGEST_BLOCK))
    return f"{size} {digest.hexdigest()}"


def keep_edited_cards(release: Path) -> None:
    """Before cards are written anew, copy aside each that has changed since it was written."""
    try:
        listed = read_release(release).get("files", {})
    except HalluspanError:
        return
    for part, files in listed.items():
        card = release / part / CARD
        if card.is_file() and (digest := file_sha256(card)) != files[CARD]["sha256"]:
            copy = shutil.copyfile(card, card.with_suffix(f".{digest[:8]}.md"))
            print(f"{card} had been changed; that version is kept as {copy.name}")


def read_versioned(path: Path, newest: int, maker: str) -> dict[str, Any]:
    if not path.is_file():
        raise HalluspanError(f"{path.parent} has no {path.name}; `{maker}` writes it")
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        found = content["format"]
    except (ValueError, KeyError, TypeError):
        raise HalluspanError(f"{path} is damaged; `{maker}` writes it anew") from None
    if found > newest:
        raise HalluspanError(f"{path} was written by a newer halluspan; upgrade to open it")
    return content
