"""`halluspan build`: sources in, a dataset folder out."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from huggingface_hub import DatasetCardData

from halluspan import __version__
from halluspan.errors import HalluspanError
from halluspan.files.atomic import check_replaceable, new_folder, write_json, write_text
from halluspan.layout import BUILD_FILE, DATASET_FORMAT
from halluspan.sample import NOTICE
from halluspan.sources.fetch import Fetched, UnavailableError, fetch
from halluspan.sources.manifest import MANIFEST, Source, read_manifest

from .corpus import ORIGINS, REWRITING, Corpus, local_corpus, published_corpus, sample_corpus
from .matching import Joined, join
from .mushroom import MUSHROOM, Splits, labelled_items, mushroom_configs, read_mushroom, sample_splits
from .parquet import Config, write_configs
from .rewrites import factcheck_config, rewriting_configs

CONTEXTS, FACTCHECK = "ucsc-contexts", "factcheck-bench"
NO_CORPUS = "The rewriting corpus was not available, so `rewrites` and `aligned` are left out."
# The lists in build.json, with what became of their entries.
PROBLEMS = {
    "refused": "could not be read and are left out",
    "unmatched": "match no labelled answer; they are in `rewrites` with a null `id`, and not in `aligned`",
    "repeated": "repeat one person's rewrite of one answer",
}


@dataclass
class Inputs:
    splits: Splits = field(default_factory=dict)
    corpus: Corpus | None = None
    used: dict[str, Fetched] = field(default_factory=dict)
    # For the card, so with no local path.
    notes: list[str] = field(default_factory=list)


def configure(parser: ArgumentParser) -> None:
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument("--sources", type=Path, metavar="DIR", help="a local mirror; default: download")
    origin.add_argument("--sample", action="store_true", help=f"use the bundled {NOTICE}")
    parser.add_argument(
        "--rewrites", type=Path, metavar="FILE", help="rewrites in place of the paper's corpus"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="the dataset folder")
    parser.add_argument(
        "--manifest", type=Path, metavar="FILE", default=MANIFEST, help="another list of sources"
    )
    parser.add_argument(
        "--unverified", action="store_true", help="accept a mirror that differs from the manifest"
    )


def run(args: Namespace) -> None:
    check_replaceable(args.out, BUILD_FILE)
    own = local_corpus(args.rewrites) if args.rewrites else None
    if args.sample:
        note = f"This is the {NOTICE}, not Mu-SHROOM: a language model wrote its texts and labels."
        inputs = Inputs(sample_splits(), own or sample_corpus(), notes=[note])
    else:
        inputs = _read_sources(args, own)

    configs = mushroom_configs(inputs.splits)
    rewrites = None
    if inputs.corpus:
        joined = join(inputs.corpus.entries, labelled_items(inputs.splits))
        configs += rewriting_configs(joined)
        rewrites = _describe_rewrites(inputs.corpus, joined)
        inputs.notes.append(f"The rewrites come from {rewrites['description']}.")
        for kind, fate in PROBLEMS.items():
            if rewrites[kind]:
                print(*(f"{kind}: {line}" for line in rewrites[kind]), sep="\n")
                inputs.notes.append(f"Entries that {fate}: {len(rewrites[kind]):,}, listed in {BUILD_FILE}.")
    if FACTCHECK in inputs.used:
        configs.append(factcheck_config(inputs.used[FACTCHECK].paths))

    summary = _summary(configs, inputs.notes)
    with new_folder(args.out, BUILD_FILE) as folder:
        build = _describe(configs, inputs, rewrites, args.sample)
        write_json(folder / BUILD_FILE, build)
        title = f"halluspan ({NOTICE})" if args.sample else "halluspan"
        card = DatasetCardData(
            pretty_name=title, language=build["languages"], configs=write_configs(configs, folder)
        )
        write_text(folder / "README.md", f"---\n{card.to_yaml()}\n---\n\n# {title}\n\n{summary}\n")
    print(f"Built {args.out}\n{summary}")


def _read_sources(args: Namespace, own: Corpus | None) -> Inputs:
    manifest = read_manifest(args.manifest)
    if MUSHROOM not in manifest:
        raise HalluspanError(f"{args.manifest} has no source named {MUSHROOM}")
    inputs = Inputs(corpus=own)

    def get(source: Source) -> Fetched:
        return fetch(source, args.sources, verify=not args.unverified)

    for source in (manifest[name] for name in (MUSHROOM, CONTEXTS, FACTCHECK) if name in manifest):
        if (
            source.name != MUSHROOM
            and args.unverified
            and args.sources
            and not (args.sources / source.name).exists()
        ):
            inputs.notes.append(f"{source.title} is not in the mirror, so it is left out.")
        else:
            inputs.used[source.name] = get(source)
    if own is None and REWRITING in manifest:
        try:
            fetched = get(manifest[REWRITING])
            inputs.corpus = published_corpus(fetched)
            inputs.used[REWRITING] = fetched
            inputs.notes.append(f"The rewriting corpus's licence is {fetched.source.licence}.")
        except UnavailableError as error:
            print(error)
    if inputs.corpus is None:
        inputs.notes.append(NO_CORPUS)

    for fetched in inputs.used.values():
        title, absent = fetched.source.title, [n for n in fetched.source.files if n not in fetched.checksums]
        inputs.notes += [f"{title}: {name} is absent, so its rows are left out." for name in absent]
        inputs.notes += [f"{title}: {name} differs from the published file." for name in fetched.modified]
    contexts = inputs.used[CONTEXTS].paths if CONTEXTS in inputs.used else []
    inputs.splits = read_mushroom(inputs.used[MUSHROOM].paths, contexts)
    return inputs


def _describe_rewrites(corpus: Corpus, joined: Joined) -> dict[str, Any]:
    return {
        "origin": corpus.origin,
        "description": ORIGINS[corpus.origin],
        "sha256": corpus.sha256,
        "entries": len(joined.placed),
        "answers": len(joined.answers),
        "participants": len({str(placed.entry.uid) for placed in joined.placed}),
        "refused": corpus.refused,
        "unmatched": joined.unmatched,
        "repeated": joined.repeated,
    }


def _describe(
    configs: Sequence[Config], inputs: Inputs, rewrites: dict[str, Any] | None, sample: bool
) -> dict[str, Any]:
    """What later stages and the card need to know about this build."""

    def sources(config: Config) -> list[str]:
        if config.name == "factcheck_rewrites":
            return [FACTCHECK]
        names = (
            [MUSHROOM, CONTEXTS] if config.name.startswith("mushroom") else [MUSHROOM, CONTEXTS, REWRITING]
        )
        return [name for name in names if name in inputs.used]

    described = {
        config.name: {
            "splits": config.sizes(),
            "languages": config.languages(),
            "columns": config.shards[0].table.column_names,
            "sources": sources(config),
        }
        for config in configs
    }
    return {
        "format": DATASET_FORMAT,
        "halluspan": __version__,
        "sample": sample,
        "languages": sorted({lang for config in configs for lang in config.languages()}),
        "configs": described,
        "sources": [{**asdict(one.source), "files": one.checksums} for one in inputs.used.values()],
        "rewrites": rewrites,
        "notes": inputs.notes,
    }


def _summary(configs: Sequence[Config], notes: Sequence[str]) -> str:
    sizes = [
        f"`{config.name}`: " + ", ".join(f"{count:,} {split}" for split, count in config.sizes().items())
        for config in configs
        if not config.name.startswith("mushroom_")
    ]
    return "\n".join(f"- {line}" for line in [*sizes, *notes])
