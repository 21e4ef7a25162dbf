"""Reads a PowerPoint file, slide by slide, with the speaker's notes."""

from collections.abc import Iterator
from typing import Any

from generalagent.documents import office
from generalagent.documents.document import Piece


def slides(data: bytes) -> Iterator[Piece]:
    import pptx

    presentation = pptx.Presentation(office.checked_archive(data))
    for number, slide in enumerate(presentation.slides, 1):
        texts = [*_texts_in(slide.shapes), _notes(slide)]
        yield number, "\n".join(text for text in texts if text)


def _texts_in(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        group_members = getattr(shape, "shapes", ())
        yield from _texts_in(group_members)
        if getattr(shape, "has_table", False):
            yield office.table_text(shape.table)
        else:
            yield getattr(shape, "text", "")


def _notes(slide: Any) -> str:
    if not slide.has_notes_slide:
        return ""
    frame = slide.notes_slide.notes_text_frame
    return frame.text if frame else ""
