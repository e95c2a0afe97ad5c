"""The XML of a Word file's main part, read within limits: the file comes from someone else."""

import posixpath
from pathlib import Path
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from lxml import etree

from halluspan.errors import HalluspanError
from halluspan.files.archives import open_archive, unpack
from halluspan.files.sizes import check_size

MAX_XML_BYTES = 50_000_000
MAX_XML_TAGS = 2_000_000


def main_part(path: Path) -> etree._Element:
    with open_archive(path, "a .docx file") as archive:
        return _part(archive, _main_name(archive))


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
        raise BadZipFile(f"it has no part {name[:80]!r}")
    check_size(info.file_size, MAX_XML_BYTES, "bytes unpacked")
    xml = b"".join(unpack(archive, info))
    check_size(xml.count(b"<"), MAX_XML_TAGS, "XML tags")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(xml, parser)
    if root.getroottree().docinfo.internalDTD is not None:
        raise HalluspanError("not a .docx file: its XML declares a document type")
    return root
