"""The XML of a Word file's main part, read within limits: the file comes from someone else."""

import posixpath
import zlib
from pathlib import Path
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from lxml import etree

from halluspan.errors import HalluspanError, first_line

MAX_FILE_BYTES = 200_000_000
MAX_XML_BYTES = 50_000_000
MAX_XML_TAGS = 2_000_000

# Word keeps both encrypted documents and the old binary format in this container.
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


def main_part(path: Path) -> etree._Element:
    if not path.is_file():
        raise HalluspanError("no such file")
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise HalluspanError(f"too large: {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")
        with path.open("rb") as file:
            if file.read(len(_COMPOUND_FILE)) == _COMPOUND_FILE:
                raise HalluspanError("encrypted, or an old .doc file; save it as .docx without a password")
            with ZipFile(file) as archive:
                return _part(archive, _main_name(archive))
    except HalluspanError:
        raise
    except PermissionError:
        raise HalluspanError("no permission to read it") from None
    except (
        BadZipFile,
        EOFError,
        NotImplementedError,
        OSError,
        ValueError,
        zlib.error,
        etree.LxmlError,
    ) as error:
        raise HalluspanError(f"corrupt, or not a .docx file ({first_line(error)})") from None


def _main_name(archive: ZipFile) -> str:
    for relationship in _part(archive, "_rels/.rels"):
        if relationship.get("Type", "").endswith("/officeDocument"):
            return relationship.get("Target", "")
    raise HalluspanError("not a .docx file: it names no main document")


def _key(name: str) -> str:
    """Part names are URI paths, compared without case."""
    return posixpath.normpath(unquote(name).replace("\\", "/")).lstrip("/").lower()


def _part(archive: ZipFile, name: str) -> etree._Element:
    key = _key(name)
    info = next((info for info in archive.infolist() if _key(info.filename) == key), None)
    if info is None:
        raise HalluspanError(f"corrupt, or not a .docx file (it has no part {name[:80]!r})")
    if info.flag_bits & 1:
        raise HalluspanError("encrypted; save it as .docx without a password")
    # The format allows no other method, and zipfile does not bound what the others unpack.
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise HalluspanError("corrupt, or not a .docx file (unknown compression)")
    if info.file_size > MAX_XML_BYTES:
        raise HalluspanError(
            f"too large: it unpacks to {info.file_size:,} bytes, and the limit is {MAX_XML_BYTES:,}"
        )
    with archive.open(info) as member:
        # With a size, no more is unpacked even where the archive understates it.
        xml = member.read(info.file_size + 1)
    if xml.count(b"<") > MAX_XML_TAGS:
        raise HalluspanError(f"too large: it has more than {MAX_XML_TAGS:,} XML tags")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(xml, parser)
    if root.getroottree().docinfo.internalDTD is not None:
        raise HalluspanError("not a .docx file: its XML declares a document type")
    return root
