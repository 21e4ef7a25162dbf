"""Reads a Word file, paragraph by paragraph. A table counts as one paragraph."""

from collections.abc import Iterator

from generalagent.documents import office
from generalagent.documents.document import Piece


def paragraphs(data: bytes) -> Iterator[Piece]:
    import docx
    from docx.table import Table

    document = docx.Document(office.checked_archive(data))
    for number, part in enumerate(document.iter_inner_content(), 1):
        text = office.table_text(part) if isinstance(part, Table) else part.text
        yield number, text + "\n"
