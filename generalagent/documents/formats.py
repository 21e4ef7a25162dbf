"""The binary formats, each with its reader. The readers run in the child process that `conversion` starts."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from generalagent.documents import pdf, sheets, slides, word
from generalagent.documents.document import Piece


class Format(NamedTuple):
    unit: str
    read: Callable[[bytes, list[str]], Iterator[Piece]]  # it adds its notes to the list


CONVERTED = {
    ".pdf": Format("page", pdf.pages),
    **dict.fromkeys((".docx", ".docm", ".dotx"), Format("paragraph", word.paragraphs)),
    **dict.fromkeys((".pptx", ".pptm"), Format("slide", slides.slides)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), Format("sheet", sheets.sheets)),
}
