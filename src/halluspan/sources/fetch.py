"""A source's files, verified, from a local mirror or from the download cache."""

import tarfile
import tempfile
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import httpx
from huggingface_hub import cached_assets_path
from tqdm.auto import tqdm

from halluspan.errors import HalluspanError, first_line
from halluspan.files.atomic import new_file
from halluspan.sources.manifest import Source, checksum

TIMEOUT_SECONDS = 30
MAX_DOWNLOAD_BYTES = 4 << 30


class UnavailableError(HalluspanError):
    """The source is not in the mirror, or could not be downloaded."""


@dataclass(frozen=True)
class Fetched:
    source: Source
    paths: list[Path]
    # What was really read, by the manifest's path or pattern.
    checksums: dict[str, str]

    @property
    def modified(self) -> list[str]:
        return [name for name, found in self.checksums.items() if self.source.files[name] not in ("", found)]


def fetch(source: Source, mirror: Path | None = None, *, verify: bool = True) -> Fetched:
    """Read `mirror/NAME` if a mirror is given, and never the network. Otherwise download what is not cached."""
    if mirror is None:
        return _cached(source)
    root = mirror / source.name
    fetched = _read(source, root)
    if missing := [name for name in source.files if name not in (*fetched.checksums, *source.optional)]:
        if verify or not fetched.paths:
            raise UnavailableError(f"{source.title}: {root / missing[0]} is missing. {_by_hand(source)}")
    if verify and fetched.modified:
        raise HalluspanError(
            f"{source.title}: {root / fetched.modified[0]} does not match its checksum. "
            f"Copy it again from {source.home} at {source.commit}, or pass --unverified to use it as it is."
        )
    return fetched


def _read(source: Source, root: Path) -> Fetched:
    found = {name: sorted(p for p in root.glob(name) if p.is_file()) for name in source.files}
    checksums = {name: checksum(root, paths) for name, paths in found.items() if paths}
    return Fetched(source, [path for paths in found.values() for path in paths], checksums)


def _cached(source: Source) -> Fetched:
    root = cached_assets_path("halluspan", source.name, source.commit)
    # Marks an archive as wholly unpacked, which no checksum shows for files that we have never held.
    unpacked = root / ".unpacked"
    held = _read(source, root)
    wanted = [name for name in source.files if name not in held.checksums or name in held.modified]
    try:
        if not source.url.endswith(".tar.gz"):
            for name in wanted:
                _download(source.url + quote(name), root / name)
        elif set(wanted) - set(source.optional) or not unpacked.exists():
            _unpack(source, root)
            unpacked.touch()
    except (httpx.HTTPError, tarfile.TarError, EOFError, UnavailableError) as error:
        raise UnavailableError(f"{source.title}: download failed ({first_line(error)}). {_by_hand(source)}") from None
    fetched = _read(source, root) if wanted else held
    if fetched.modified or not fetched.paths:
        name = (fetched.modified or list(source.files))[0]
        raise HalluspanError(f"{source.title}: the downloaded {name} does not match its checksum. {_by_hand(source)}")
    return fetched


def _by_hand(source: Source) -> str:
    return f"To supply it by hand, check out {source.home} at {source.commit} as DIR/{source.name} and pass --sources DIR."


def _download(url: str, path: Path) -> None:
    with httpx.stream("GET", url, follow_redirects=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        bar = tqdm(desc=path.name, unit="B", unit_scale=True, leave=False, disable=None)
        with bar, new_file(path) as scratch, scratch.open("wb") as file:
            for chunk in response.iter_bytes():
                bar.update(file.write(chunk))
                if file.tell() > MAX_DOWNLOAD_BYTES:
                    raise UnavailableError(f"larger than {MAX_DOWNLOAD_BYTES >> 30} GB")


def _unpack(source: Source, root: Path) -> None:
    """Keep the wanted files of a GitHub archive, whose own bytes are not stable enough to checksum."""
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        archive = Path(scratch) / f"{source.name}.tar.gz"
        _download(source.url, archive)
        with tarfile.open(archive, "r|gz") as members:
            for member in members:
                name = "/".join(PurePosixPath(member.name).parts[1:])
                patterns = (pattern.replace("**/", "") for pattern in source.files)
                if member.isfile() and any(fnmatchcase(name, pattern) for pattern in patterns):
                    members.extract(member.replace(name=name), root, filter="data")
