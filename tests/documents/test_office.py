"""Word and PowerPoint files."""

import io

import docx
import pptx
import pytest

from generalagent.documents import from_bytes


def pieces(document, kind):
    file = io.BytesIO()
    document.save(file)
    return list(from_bytes(file.getvalue(), kind).pieces)


def test_a_word_file_gives_paragraphs_and_tables_in_order():
    document = docx.Document()
    document.add_paragraph("Intro")
    table = document.add_table(rows=1, cols=2)
    table.cell(0, 0).text = "plum"
    table.cell(0, 1).text = "3"
    assert pieces(document, ".docx") == [(1, "Intro\n"), (2, "plum | 3\n")]


def test_a_slide_gives_its_title_groups_tables_and_notes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[0])
    slide.shapes.title.text = "Title"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "Cell"
    slide.notes_slide.notes_text_frame.text = "Notes"
    assert pieces(deck, ".pptx") == [(1, "Title\nGrouped\nCell\nNotes")]


def test_the_old_binary_format_is_refused():
    with pytest.raises(ValueError, match="old binary Office format"):
        list(from_bytes(b"\xd0\xcf\x11\xe0", ".docx").pieces)


def test_a_file_that_unpacks_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr("generalagent.documents.office.LARGEST_UNPACKED", 1000)
    with pytest.raises(ValueError, match="unpacks to over"):
        pieces(docx.Document(), ".docx")
