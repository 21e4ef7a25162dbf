"""What the readers of Word and PowerPoint files share."""

import io
import zipfile
from typing import Any

from generalagent.documents.document import UnreadableError

LARGEST_UNPACKED = 500_000_000
_OLD_FORMAT = b"\xd0\xcf\x11\xe0"  # an encrypted file of the new format begins so too


def checked_archive(data: bytes) -> io.BytesIO:
    """Give the data as a file, if it is a zip archive that is small enough to unpack."""
    if data.startswith(_OLD_FORMAT):
        raise UnreadableError("it is encrypted, or in the old binary Office format")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked_size = sum(member.file_size for member in archive.infolist())
    if unpacked_size > LARGEST_UNPACKED:
        raise UnreadableError(f"it unpacks to over {LARGEST_UNPACKED // 10**6} MB")
    return io.BytesIO(data)


def table_text(table: Any) -> str:
    rows = [" | ".join(cell.text for cell in row.cells) for row in table.rows]
    return "\n".join(rows)
