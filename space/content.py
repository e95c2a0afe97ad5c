"""What a Space shows: a detector, its results and a dataset, from folders or from the Hub."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from huggingface_hub import snapshot_download

from halluspan.detection.detector import Detector
from halluspan.detection.locating import resolve
from halluspan.errors import HalluspanError, first_line
from halluspan.layout import RESULTS_FILE, read_results

from .catalogue import FILES, Catalogue, read_catalogue, sample_catalogue
from .settings import Place

SHIPPED = Place("base")


@dataclass(frozen=True)
class Content:
    detector: Detector
    # How the page names the detector: never by a path of the server.
    name: str
    results: dict[str, Any] | None
    catalogue: Catalogue
    # What stands in for a missing part of the release.
    notices: Sequence[str] = ()


def open_content(model: Place, dataset: Place | None, notices: Sequence[str] = ()) -> Content:
    catalogue = read_catalogue(_folder(dataset, "dataset", FILES)) if dataset else sample_catalogue()
    resolved = Place(resolve(model.repo), model.revision)
    detector = Detector.from_pretrained(resolved.repo, revision=resolved.revision)
    folder = _folder(resolved, "model", [RESULTS_FILE])
    results = read_results(folder) if (folder / RESULTS_FILE).is_file() else None
    name = model.repo
    if Path(name).is_dir():
        name = Path(results["model"]).name if results else Path(name).resolve().name
    return Content(detector, name, results and {**results, "model": name}, catalogue, notices)


def _folder(place: Place, kind: Literal["model", "dataset"], files: Sequence[str]) -> Path:
    """A folder that holds those of `files` that the place has."""
    if Path(place.repo).is_dir():
        return Path(place.repo)
    try:
        return Path(
            snapshot_download(place.repo, repo_type=kind, revision=place.revision, allow_patterns=list(files))
        )
    except (OSError, ValueError) as error:
        raise HalluspanError(
            f"cannot open the {kind} {place.repo}; if it is private, set HF_TOKEN ({first_line(error)})"
        ) from None
