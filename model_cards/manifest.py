"""`release.json`: which files make up a release, and where they came from."""

import json
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from halluspan import __version__
from halluspan.errors import HalluspanError
from halluspan.files.atomic import LEDGER, write_json
from halluspan.layout import CARD, RELEASE_FILE, RELEASE_FORMAT, file_sha256, read_release
from halluspan.machine import LIBRARIES

# What `publish --allow` calls the file given to `--rewrites`, whose licence nobody has stated.
LOCAL_REWRITES = "local-rewrites"


def own_files(folder: Path) -> list[str]:
    """What a stage wrote into its folder. Whatever else lies there is the user's, and is never published."""
    if not (folder / LEDGER).is_file():
        raise HalluspanError(f"{folder} was not written by halluspan; `halluspan release` writes it")
    return [name for name in json.loads((folder / LEDGER).read_bytes()) if name != LEDGER]


def licences(build: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each source of a dataset, with its licence and whether that is known to allow publishing it."""
    found = [{key: one[key] for key in ("name", "licence", "redistribute")} for one in build["sources"]]
    if build["sample"]:
        found.append({"name": "sample", "licence": "Apache-2.0", "redistribute": True})
    if (build["rewrites"] or {}).get("origin") == "local":
        found.append({"name": LOCAL_REWRITES, "licence": "unknown", "redistribute": False})
    return found


def write_manifest(
    release: Path,
    files: Mapping[str, Iterable[str]],
    build: Mapping[str, Any] | None,
    results: Mapping[str, Any] | None,
) -> None:
    def describe(path: Path) -> dict[str, Any]:
        return {"bytes": path.stat().st_size, "sha256": file_sha256(path)}

    recipe = (results or {}).get("training", {}).get("recipe")
    sources = build["sources"] if build else []
    rewrites = build and build["rewrites"]
    manifest = {
        "format": RELEASE_FORMAT,
        "version": __version__,
        "sample": bool(build and build["sample"]),
        "licences": licences(build) if build else [],
        "provenance": {
            "sources": [{key: one[key] for key in ("name", "home", "commit", "files")} for one in sources],
            "rewrites": rewrites and {key: rewrites[key] for key in ("origin", "sha256")},
            "recipe": recipe,
            "seed": recipe and recipe["seed"],
            "python": platform.python_version(),
            "libraries": {name: version(name) for name in (*LIBRARIES, "gradio")},
        },
        "files": {
            part: {name: describe(release / part / name) for name in sorted({*names, CARD})}
            for part, names in files.items()
        },
    }
    write_json(release / RELEASE_FILE, manifest)


def read_verified(release: Path) -> dict[str, Any]:
    """The manifest, if every file that it lists is as it was written. Cards may be edited."""
    manifest = read_release(release)
    if not manifest.get("files"):
        raise HalluspanError(f"{release / RELEASE_FILE} lists no files; run `halluspan cards {release}`")
    for part, files in manifest["files"].items():
        for name, about in files.items():
            path = release / part / name
            if not path.is_file() or (name != CARD and file_sha256(path) != about["sha256"]):
                raise HalluspanError(
                    f"{path} is missing or has changed since the release was made; run `halluspan release` "
                    f"again, or `halluspan cards {release}` to accept the change"
                )
    return manifest
