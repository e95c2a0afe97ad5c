"""Where the stages meet on disk: the files that describe a dataset folder and a model folder."""

import json
import re
from pathlib import Path
from typing import Any

from halluspan.errors import HalluspanError

BUILD_FILE, DATASET_FORMAT = "build.json", 1
RESULTS_FILE, RESULTS_FORMAT = "results.json", 1
RELEASE_FILE = "release.json"


def names_repo(name: str | Path) -> bool:
    """Whether this is a folder or could be a Hub id. A mistyped path is then not sent to the Hub."""
    return Path(name).is_dir() or (isinstance(name, str) and bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)))


def read_build(dataset: Path) -> dict[str, Any]:
    return _read(dataset / BUILD_FILE, DATASET_FORMAT, "halluspan build")


def read_results(model: Path) -> dict[str, Any]:
    return _read(model / RESULTS_FILE, RESULTS_FORMAT, "halluspan train` or `evaluate")


def _read(path: Path, newest: int, maker: str) -> dict[str, Any]:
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
