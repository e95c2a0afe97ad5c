"""`halluspan publish`: put a release's dataset, model and Space on the Hub, linked to each other."""

import json
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, constants, get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]
from rich.filesize import decimal

from halluspan import __version__
from halluspan.detection.settings import settings_of
from halluspan.errors import HalluspanError
from halluspan.files.tables import open_text
from halluspan.layout import CARD, names_repo
from halluspan.reporting import table

from .hub import RECORD, Publisher, Upload, check_licences
from .manifest import read_verified
from .rendering import REPO

SPACE_FILE = "space.json"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("release", type=Path, metavar="DIR", help="a release folder")
    parser.add_argument("--namespace", required=True, help="your user name or organisation on the Hub")
    parser.add_argument("--name", help="of each repository; default: halluspan, or halluspan-sample")
    parser.add_argument("--version", help="what to tag the commits with; default: the release's version")
    parser.add_argument("--public", action="store_true", help="default: private")
    parser.add_argument(
        "--allow",
        nargs="+",
        action="extend",
        default=[],
        metavar="SOURCE",
        help="let this source go public, though no licence to redistribute it is known",
    )
    parser.add_argument("--dry-run", action="store_true", help="list files, sizes and licences; send nothing")
    parser.add_argument("--token", help="default: HF_TOKEN, or the one saved by `hf auth login`")


def run(args: Namespace) -> None:
    manifest = read_verified(args.release)
    name = args.name or ("halluspan-sample" if manifest["sample"] else "halluspan")
    repo_id, version = f"{args.namespace}/{name}", (args.version or manifest["version"]).removeprefix("v")
    try:
        validate_repo_id(repo_id)
    except HFValidationError:
        raise HalluspanError(
            f"{repo_id} is not a Hub id; use letters, digits, - _ and . in each half"
        ) from None
    if not re.fullmatch(r"\w+([.+-]\w+)*", version, re.ASCII):
        raise HalluspanError(f"--version {version}: expected something like 1.2.0")
    if "model" in manifest["files"]:
        _check_reader(args.release / "model")

    unlicensed = [source["name"] for source in manifest["licences"] if not source["redistribute"]]
    uploads = [
        Upload(
            repo_id,
            part,
            _contents(args.release / part, files, repo_id),
            unlicensed if part == "dataset" else (),
        )
        for part, files in manifest["files"].items()
    ]
    if args.dry_run:
        print(_plan(uploads, manifest, args.public))
    if args.public:
        check_licences(unlicensed, args.allow, "the dataset")
    if args.dry_run:
        return
    if not (token := args.token or get_token()):
        raise HalluspanError(
            "no Hub token; run `hf auth login`, or set HF_TOKEN, with a token that can write"
        )
    api = HfApi(token=token, library_name="halluspan", library_version=__version__)
    _publish(Publisher(api, args.public, args.allow), uploads, version)


def _check_reader(model: Path) -> None:
    """A folder's name would be published in the config, and would lead nowhere for anyone else."""
    reader = settings_of(json.loads((model / "config.json").read_bytes())).reader
    if reader and (Path(reader.model).exists() or not names_repo(reader.model)):
        raise HalluspanError(
            f"the model's reader is the folder {reader.model}; name it by a Hub id in the recipe"
        )


def _contents(folder: Path, names: Sequence[str], repo_id: str) -> dict[str, Path | bytes]:
    try:
        with open_text(folder / CARD) as card:
            named = card.read().replace(REPO, repo_id).encode()
    except UnicodeError:
        raise HalluspanError(f"{folder / CARD}: not Unicode text; save it as UTF-8") from None
    return {name: named if name == CARD else folder / name for name in names}


def _plan(uploads: Sequence[Upload], manifest: Mapping[str, Any], public: bool) -> str:
    sections = []
    for upload in uploads:
        sizes = {
            name: len(one) if isinstance(one, bytes) else one.stat().st_size
            for name, one in upload.files.items()
        }
        visibility = "public" if public else "private"
        sections.append(f"{upload.kind} {upload.repo_id}: {visibility}, {decimal(sum(sizes.values()))}")
        sections.append(table([["file", "size"], *([name, decimal(size)] for name, size in sizes.items())]))
    rows = [
        [one["name"], one["licence"], "yes" if one["redistribute"] else f"only with --allow {one['name']}"]
        for one in manifest["licences"]
    ]
    rows.append(["code and tuning", "Apache-2.0; the backbone keeps its own", "yes"])
    sections.append(table([["source", "licence", "may go public"], *rows]))
    sections.append(f"Each repository also gets {RECORD}, the list of these files. Nothing was sent.")
    return "\n\n".join(sections)


def _publish(publisher: Publisher, uploads: Sequence[Upload], version: str) -> None:
    for upload in uploads:
        publisher.check(upload)
    repo_id = uploads[0].repo_id
    commits: dict[str, str] = {}
    for upload in uploads:
        if upload.kind == "space":
            # An account's plan may not allow a Space. The other two are then finished all the same.
            publisher.tag(repo_id, commits, version)
            upload = _pinned(upload, commits)
        commits[upload.kind], new = publisher.commit(upload, f"Publish version {version}")
        prefix = constants.REPO_TYPES_URL_PREFIXES.get(upload.kind, "")
        print(
            f"{'Published' if new else 'Unchanged'}: {publisher.api.endpoint}/{prefix}{repo_id}", flush=True
        )
    print(
        f"Tagged {publisher.tag(repo_id, commits, version)}, {'public' if publisher.public else 'private'}."
    )
    if "space" in commits and not publisher.public:
        print("A private Space reads its model and dataset with a secret HF_TOKEN: add one in its settings.")


def _pinned(space: Upload, commits: Mapping[str, str]) -> Upload:
    local = space.files[SPACE_FILE]
    places = json.loads(local if isinstance(local, bytes) else local.read_bytes())
    places |= {kind: {"repo": space.repo_id, "revision": commit} for kind, commit in commits.items()}
    return replace(space, files={**space.files, SPACE_FILE: json.dumps(places, indent=1).encode()})
