"""Reads a PDF, page by page."""

import io
import logging
from collections.abc import Iterator

from generalagent.documents.document import Piece, UnreadableError


def pages(data: bytes) -> Iterator[Piece]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise UnreadableError("it is encrypted")
    has_text = False
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text()
        if text.strip():
            has_text = True
        yield number, text
    if not has_text:
        raise UnreadableError("it has no text, and may be a scan")
