"""The list of sources, read from `manifest.toml`."""

import hashlib
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from halluspan.errors import HalluspanError, first_line

MANIFEST = Path(__file__).with_name("manifest.toml")


@dataclass(frozen=True)
class Source:
    """`name` is its folder in a mirror. `files` maps a path, or a pattern in an archive, to a checksum."""

    name: str
    title: str
    home: str
    commit: str
    # An archive if it ends in `.tar.gz`; otherwise the folder that `files` are under.
    url: str
    licence: str
    credit: str
    citation: str
    # Whether its licence is known to allow publishing it again.
    redistribute: bool
    # An empty checksum marks a file that we have never held.
    files: dict[str, str] = field(default_factory=dict)
    # Files that a build can do without.
    optional: list[str] = field(default_factory=list)


def read_manifest(path: Path = MANIFEST) -> dict[str, Source]:
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return {name: Source(name=name, **entry) for name, entry in entries.items()}
    except (ValueError, TypeError) as error:
        raise HalluspanError(f"{path}: not a list of sources ({first_line(error)})") from None


def checksum(root: Path, paths: Iterable[Path]) -> str:
    """One file's SHA-256, or for several that of their `sha256sum` listing, in order of path."""
    digests = {p.relative_to(root).as_posix(): hashlib.sha256(p.read_bytes()).hexdigest() for p in paths}
    if len(digests) == 1:
        return next(iter(digests.values()))
    return hashlib.sha256(
        "".join(f"{digests[name]}  {name}\n" for name in sorted(digests)).encode()
    ).hexdigest()
