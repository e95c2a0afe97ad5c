"""`halluspan build`: sources in, a dataset folder out."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from huggingface_hub import DatasetCardData

from halluspan import __version__
from halluspan.files.atomic import check_replaceable, new_folder, write_json, write_text
from halluspan.layout import BUILD_FILE, DATASET_FORMAT
from halluspan.sample import NOTICE
from halluspan.sources.fetch import Fetched, fetch
from halluspan.sources.manifest import MANIFEST, read_manifest

from .mushroom import mushroom_configs, read_mushroom, sample_splits
from .parquet import Config, write_configs


def configure(parser: ArgumentParser) -> None:
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument("--sources", type=Path, metavar="DIR", help="a local mirror; default: download")
    origin.add_argument("--sample", action="store_true", help=f"use the bundled {NOTICE}")
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="the dataset folder")
    parser.add_argument("--manifest", type=Path, metavar="FILE", default=MANIFEST, help="another list of sources")
    parser.add_argument("--unverified", action="store_true", help="accept a mirror that differs from the manifest")


def run(args: Namespace) -> None:
    check_replaceable(args.out, BUILD_FILE)
    used: list[Fetched] = []
    notes: list[str] = []
    if args.sample:
        splits = sample_splits()
        notes.append(f"This is the {NOTICE}: a language model wrote every text and label. It is not Mu-SHROOM.")
    else:
        manifest = read_manifest(args.manifest)
        used = [fetch(manifest[name], args.sources, verify=not args.unverified) for name in ("mu-shroom", "ucsc-contexts")]
        splits = read_mushroom(used[0].paths, used[1].paths)
    configs = mushroom_configs(splits)
    for fetched in used:
        absent = [name for name in fetched.source.files if name not in fetched.checksums]
        notes += [f"{fetched.source.title}: {name} is absent, so its rows are left out." for name in absent]
        notes += [f"{fetched.source.title}: {name} differs from the published file." for name in fetched.modified]

    with new_folder(args.out, BUILD_FILE) as folder:
        build = _describe(configs, used, notes, args.sample)
        write_json(folder / BUILD_FILE, build)
        metadata = DatasetCardData(
            pretty_name=f"halluspan ({NOTICE})" if args.sample else "halluspan",
            language=build["languages"],
            configs=write_configs(configs, folder),
        )
        summary = _summary(configs, notes)
        write_text(folder / "README.md", f"---\n{metadata.to_yaml()}\n---\n\n# {metadata.pretty_name}\n\n{summary}\n")
    print(f"Built {args.out}\n{summary}")


def _describe(configs: Sequence[Config], used: Sequence[Fetched], notes: list[str], sample: bool) -> dict[str, Any]:
    """What later stages and the card need to know about this build."""
    return {
        "format": DATASET_FORMAT,
        "halluspan": __version__,
        "sample": sample,
        "languages": sorted({lang for shard in configs[0].shards for lang in shard.table["lang"].to_pylist()}),
        "configs": {c.name: {"splits": c.sizes(), "columns": c.shards[0].table.column_names} for c in configs},
        "sources": [{**asdict(fetched.source), "files": fetched.checksums} for fetched in used],
        "notes": notes,
    }


def _summary(configs: Sequence[Config], notes: Sequence[str]) -> str:
    sizes = [
        f"`{config.name}`: " + ", ".join(f"{count:,} {split}" for split, count in config.sizes().items())
        for config in configs
        if not config.name.startswith("mushroom_")
    ]
    return "\n".join(f"- {line}" for line in [*sizes, *notes])
