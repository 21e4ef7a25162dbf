"""What the readers of Word, PowerPoint and spreadsheet files share: the zip archive, and the XML in it."""

import io
import zipfile
from typing import Any

from generalagent.documents.document import UnreadableError

LARGEST_UNPACKED = 500_000_000
_OLD_FORMAT = b"\xd0\xcf\x11\xe0"  # an encrypted file of the new format begins so too
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def is_old_format(data: bytes) -> bool:
    return data.startswith(_OLD_FORMAT) and _ENCRYPTED not in data


def checked_archive(data: bytes) -> zipfile.ZipFile:
    """Open the data, if it is a zip archive that is small enough to unpack."""
    if is_old_format(data):
        raise UnreadableError("it is in the old binary Office format; save it in the new one")
    if data.startswith(_OLD_FORMAT):
        raise UnreadableError("it is encrypted")
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED:
        raise UnreadableError(f"it unpacks to over {LARGEST_UNPACKED // 10**6} MB")
    return archive


def parsed(archive: zipfile.ZipFile, name: str) -> Any:
    from lxml import etree

    return etree.fromstring(archive.read(name), etree.XMLParser(resolve_entities=False, remove_comments=True))


def name_of(element: Any) -> str:
    """An element's name, without its namespace. Office has two sets of those."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Any, name: str, default: str = "") -> str:
    """An attribute in any namespace, of an element that may be None."""
    pairs = () if element is None else element.items()
    return next((str(value) for key, value in pairs if key.rpartition("}")[2] == name), default)


def embedded_kind(graphic_data: Any) -> str:
    """What a drawing's `graphicData` holds, or "" for shapes and tables, whose text is read."""
    address = graphic_data.get("uri", "").lower()
    kinds = {"chart": "chart", "diagram": "diagram", "picture": "picture", "/ole": "embedded object"}
    return next((kind for word, kind in kinds.items() if word in address), "")
