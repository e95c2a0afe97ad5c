"""The rewrites that a build or a report reads, and where they came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from halluspan.errors import HalluspanError
from halluspan.files.atomic import json_line
from halluspan.files.tables import read_rows
from halluspan.rewriting.corpus import FIELDS, Entry, read_corpus
from halluspan.rewriting.rewrite import Rewrite
from halluspan.sample import NOTICE, read_sample
from halluspan.sources.fetch import Fetched, UnavailableError
from halluspan.sources.manifest import checksum

REWRITING = "hallucination-rewriting"
Origin = Literal["published", "local", "sample"]
# A file named on the command line may be anything, so only the source itself earns the paper's name.
ORIGINS: dict[Origin, str] = {
    "published": "the corpus of Liu et al., from its authors' repository",
    "local": "a local file of unstated origin, which is not credited to the rewriting paper's authors",
    "sample": f"the {NOTICE}; no person wrote them",
}


@dataclass(frozen=True)
class Corpus:
    origin: Origin
    entries: list[Entry]
    # One line for each entry that could not be read. They are published, so they hold no local path.
    refused: list[str] = field(default_factory=list)
    sha256: str | None = None


def local_corpus(path: Path) -> Corpus:
    entries, refused = _read(path, "")
    if not entries:
        reason = refused[0] if refused else "it is empty"
        raise HalluspanError(f"{path}: no rewrite could be read ({reason}); each needs {', '.join(FIELDS)}")
    return Corpus("local", entries, refused, checksum(path.parent, [path]))


def published_corpus(fetched: Fetched) -> Corpus:
    """The paper does not name its file, so every file with the seven fields is read."""
    entries: list[Entry] = []
    refused: list[str] = []
    used = []
    for path in fetched.paths:
        name = path.relative_to(fetched.root).as_posix()
        try:
            if any(all(row.get(key) is not None for key in FIELDS) for row in read_rows(path, FIELDS)):
                found, problems = _read(path, f"{name}, ")
                entries += found
                refused += problems
                used.append(path)
        except HalluspanError as error:
            # Other JSON in a repository is no concern of ours, but a damaged corpus is.
            if FIELDS[-1].encode() in path.read_bytes():
                refused.append(str(error).replace(str(path), name))
    if not entries:
        reason = refused[0] if refused else "no file there has the paper's seven fields"
        raise UnavailableError(f"{fetched.source.title}: {reason}. Name the file with --rewrites FILE.")
    return Corpus("published", entries, refused, checksum(fetched.root, used))


def _read(path: Path, prefix: str) -> tuple[list[Entry], list[str]]:
    entries, problems = read_corpus(path)
    refused = [prefix + problem.removeprefix(f"{path}, ") for problem in problems]
    storable = []
    for entry in entries:
        try:
            json_line(entry.to_fields()).encode()
            storable.append(entry)
        except UnicodeEncodeError:
            refused.append(f"{prefix}qid {entry.qid!a}, uid {entry.uid!a}: holds half of a surrogate pair")
    return storable, refused


def sample_corpus() -> Corpus:
    entries = [
        Entry(item.id, f"{NOTICE} {number}", item.question, Rewrite.from_texts(item.answer, revised))
        for item in read_sample()
        for number, revised in enumerate(item.rewrites, 1)
    ]
    return Corpus("sample", entries)
