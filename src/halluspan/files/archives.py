"""The zip archive that a Word or Excel file is, opened within limits: it comes from someone else."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from halluspan.errors import HalluspanError, first_line
from halluspan.files.sizes import check_size

MAX_FILE_BYTES = 200_000_000
MAX_PARTS = 20_000

# Office keeps both encrypted files and its old binary formats in this container.
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
_DIRECTORY_ENTRY = b"PK\1\2"
# The XML parsers' errors are SyntaxErrors.
_DAMAGE = (BadZipFile, EOFError, NotImplementedError, OSError, SyntaxError, ValueError, zlib.error)


@contextmanager
def open_archive(path: Path, kind: str) -> Iterator[ZipFile]:
    """Damage that the block meets is reported too. `kind` is what the file should be: "a .docx file"."""
    if not path.is_file():
        raise HalluspanError("no such file")
    try:
        check_size(path.stat().st_size, MAX_FILE_BYTES, "bytes")
        content = path.read_bytes()
        if content.startswith(_COMPOUND_FILE):
            raise HalluspanError(f"encrypted, or in an old format; save it as {kind} without a password")
        # zipfile lists every entry before it can be asked how many there are.
        check_size(content.count(_DIRECTORY_ENTRY), MAX_PARTS, "parts")
        with ZipFile(io.BytesIO(content)) as archive:
            yield archive
    except HalluspanError:
        raise
    except PermissionError:
        raise HalluspanError("no permission to read it") from None
    except _DAMAGE as error:
        raise HalluspanError(f"corrupt, or not {kind} ({first_line(error)})") from None


def unpack(archive: ZipFile, part: ZipInfo) -> Iterator[bytes]:
    """A part in pieces, and no more of it than the archive says there is."""
    if part.flag_bits & 1:
        raise HalluspanError("encrypted; save it without a password")
    # The format allows no other method, and zipfile does not bound what the others unpack.
    if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise BadZipFile("unknown compression")
    with archive.open(part) as member:
        while piece := member.read(1 << 20):
            yield piece
