"""A source's files, verified, from a local mirror or from the download cache."""

import shutil
import tarfile
import tempfile
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import httpx
from filelock import FileLock
from huggingface_hub import cached_assets_path, constants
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
    root: Path
    paths: list[Path]
    # What was really read, by the manifest's path or pattern.
    checksums: dict[str, str]

    @property
    def missing(self) -> list[str]:
        return [name for name in self.source.files if name not in (*self.checksums, *self.source.optional)]

    @property
    def modified(self) -> list[str]:
        return [name for name, found in self.checksums.items() if self.source.files[name] not in ("", found)]


def fetch(source: Source, mirror: Path | None = None, *, verify: bool = True) -> Fetched:
    """Given a mirror, read `mirror/NAME` and never the network. Otherwise download what is not cached."""
    if mirror is None:
        root = cached_assets_path(
            "halluspan", source.name, source.commit, assets_dir=constants.HF_ASSETS_CACHE
        )
        with FileLock(f"{root}.lock"):
            return _cached(source, root)
    root = mirror / source.name
    fetched = _read(source, root)
    if fetched.missing and (verify or not fetched.paths):
        raise UnavailableError(f"{source.title}: {root / fetched.missing[0]} is missing. {_by_hand(source)}")
    if verify and fetched.modified:
        raise HalluspanError(
            f"{source.title}: {root / fetched.modified[0]} does not match its checksum. "
            f"Copy it again from {source.home} at {source.commit}, or pass --unverified to use it as it is."
        )
    return fetched


def _read(source: Source, root: Path) -> Fetched:
    found = {name: sorted(p for p in root.glob(name) if p.is_file()) for name in source.files}
    checksums = {name: checksum(root, paths) for name, paths in found.items() if paths}
    return Fetched(source, root, [path for paths in found.values() for path in paths], checksums)


def _cached(source: Source, root: Path) -> Fetched:
    # Marks an archive as wholly unpacked, which no checksum shows for files that we have never held.
    unpacked = root / ".unpacked"
    is_archive = source.url.endswith(".tar.gz")
    held = _read(source, root)
    whole = unpacked.exists() and not held.missing if is_archive else len(held.checksums) == len(source.files)
    if whole and not held.modified:
        return held
    try:
        if is_archive:
            # An earlier, faulty archive may have left files that this one does not replace.
            shutil.rmtree(root)
            root.mkdir()
            _unpack(source, root)
            unpacked.touch()
        else:
            _download_files(held)
    except (httpx.HTTPError, httpx.InvalidURL, tarfile.TarError, EOFError, UnavailableError) as error:
        reason = first_line(error)
        raise UnavailableError(f"{source.title}: download failed ({reason}). {_by_hand(source)}") from None
    fetched = _read(source, root)
    if fetched.missing:
        raise UnavailableError(
            f"{source.title}: the download has no {fetched.missing[0]}. {_by_hand(source)}"
        )
    if fetched.modified:
        raise HalluspanError(
            f"{source.title}: the downloaded {fetched.modified[0]} does not match its checksum. "
            + _by_hand(source)
        )
    return fetched


def _download_files(held: Fetched) -> None:
    source = held.source
    for name in source.files:
        if name not in held.checksums or name in held.modified:
            try:
                _download(source.url + quote(name), held.root / name)
            except httpx.HTTPStatusError as error:
                # Any other failure may pass, and must not quietly make a smaller dataset.
                if name not in source.optional or error.response.status_code != httpx.codes.NOT_FOUND:
                    raise


def _by_hand(source: Source) -> str:
    return (
        f"To supply it by hand, check out {source.home} at {source.commit} as DIR/{source.name} "
        "and pass --sources DIR."
    )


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
