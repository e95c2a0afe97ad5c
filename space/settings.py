"""`space.json`: where a Space finds its model and dataset, beside it on disk or on the Hub."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from halluspan.errors import HalluspanError
from halluspan.files.atomic import write_json

SPACE_FILE, SPACE_FORMAT = "space.json", 1


@dataclass(frozen=True)
class Place:
    """A folder, a Hub id with its commit, or the name of a shipped detector."""

    repo: str
    revision: str | None = None


def check_release(folder: Path) -> None:
    if missing := [name for name in ("dataset", "model") if not (folder / name).is_dir()]:
        raise HalluspanError(f"{folder} has no {missing[0]} folder; `halluspan release` writes it")


def write_places(space: Path, model: Place, dataset: Place) -> None:
    write_json(
        space / SPACE_FILE, {"format": SPACE_FORMAT, "model": asdict(model), "dataset": asdict(dataset)}
    )


def read_places(space: Path) -> tuple[Place | None, Place | None]:
    """The model and the dataset. None stands for a folder that is no longer beside the Space."""
    path = space / SPACE_FILE
    try:
        saved = json.loads(path.read_bytes())
        newer = saved["format"] > SPACE_FORMAT
        if not newer:
            model, dataset = (_found(space, Place(**saved[name])) for name in ("model", "dataset"))
            return model, dataset
    except (ValueError, KeyError, TypeError):
        raise HalluspanError(f"{path} is damaged; `halluspan space` writes it anew") from None
    raise HalluspanError(f"{path} was written by a newer halluspan; upgrade to open it")


def _found(space: Path, place: Place) -> Place | None:
    if (folder := space / place.repo).is_dir():
        return Place(str(folder.resolve()))
    return None if place.repo.startswith((".", "/")) else place
