"""Where a document could be read in two ways, the one that was taken is named."""

import random

import docx
import pptx
import pytest

from generalagent.documents import from_bytes
from generalagent.documents.pdf_hyphens import BrokenWords
from tests.support.documents import at, drawn_pdf, notes, saved, text, workbook

MAY_BE_DATA = "The first full row was taken for the header, but it may be data."
MAY_BE_THE_HEADER = "The first full row was taken for data, but it may be the header."
TABLES = [
    ("Ann,Oslo", "Bo,Rome", MAY_BE_DATA),
    ("ann@example.org,Q1", "bo@example.org,Q2", MAY_BE_DATA),
    ("Ann,N/A", "Bo,31", MAY_BE_DATA),
    ("Region,2010,2020", "North,5,6", MAY_BE_DATA),
    ("Size,10,20", "Small,3,4", MAY_BE_THE_HEADER),
    ("Ann,1990", "Bo,1985", MAY_BE_THE_HEADER),
    ("10,20", "3,4", MAY_BE_THE_HEADER),
    ("name,price", "plum,3", ""),
    ("name,Q1,Q2", "plum,3,4", ""),
    ("name,picked", "plum,2024-09-01", ""),
]


def page(*lines):
    return "".join(at(20, 180 - 14 * number, line) for number, line in enumerate(lines))


@pytest.mark.parametrize(("first", "other", "note"), TABLES)
def test_the_first_row_of_a_csv(first, other, note):
    assert from_bytes("\n".join([first, *[other] * 9]).encode(), ".csv").header_doubt == note


@pytest.mark.parametrize(("first", "other", "note"), TABLES)
def test_the_first_row_of_a_sheet(first, other, note):
    def fill(book, sheet):
        for number, row in enumerate([first, other, other]):
            sheet.write_row(number, 0, row.split(","))

    assert notes(workbook(fill), ".xlsx") == (note and f"{note} That is in Sales.")


def test_one_row_leaves_no_doubt():
    assert from_bytes(b"name,town\n", ".csv").header_doubt == ""


@pytest.mark.parametrize(
    ("rows", "is_named"),
    [
        ("<tr><td>Ann<td>Oslo<tr><td>Bo<td>Rome", True),
        ("<tr><td>Ann<td>7<tr><td>Bo<td>9", True),
        ("<tr><th>name<th>town<tr><td>Bo<td>Rome", False),
        ("<thead><tr><td>name<td>town<tbody><tr><td>Bo<td>Rome", False),
        ("<tr><td>Tenant<td>Ann<tr><td>Rent<td>$900", True),
    ],
)
def test_the_first_row_of_a_table_on_a_page(rows, is_named):
    assert ("marks no header" in notes(f"<table>{rows}</table>".encode(), ".html")) == is_named


def test_the_first_row_of_a_table_in_word():
    document = docx.Document()
    for cell in document.add_table(2, 1).columns[0].cells:
        cell.text = "Ann"
    assert 'it may be data: the row of "Ann".' in notes(saved(document), ".docx")


@pytest.mark.parametrize("has_header", [True, False])
def test_a_slide_says_whether_its_table_has_a_header(has_header):
    deck = pptx.Presentation()
    table = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(2, 1, 0, 0, 9, 9).table
    table.first_row = has_header
    table.cell(0, 0).text = table.cell(1, 0).text = "Ann"
    assert ("---" in text(saved(deck), ".pptx")) == has_header


def test_a_dropped_hyphen_is_named():
    assert notes(drawn_pdf(page("It is well-", "known")), ".pdf").endswith("may belong there: well-known.")


def test_a_word_that_is_whole_on_another_page_leaves_no_doubt():
    assert notes(drawn_pdf(page("Ask for reim-", "bursement"), page("Reimbursement is slow")), ".pdf") == ""


def test_a_hyphen_that_an_earlier_page_has_stays():
    assert text(drawn_pdf(page("Re-sign it"), page("You must re-", "sign")), ".pdf").endswith("must re-sign")


@pytest.mark.parametrize(
    ("first", "second", "shown"), [("MERCHANT-", "ABILITY", "MERCHANTABILITY"), ("US-", "UK", "US-UK")]
)
def test_capitals_are_joined_unless_they_are_acronyms(first, second, shown):
    assert text(drawn_pdf(page(f"The {first}", second)), ".pdf") == f"The {shown}"


def test_a_likely_compound_is_named_however_many_words_are_broken():
    others = [page(f"a {letter}ord-", "ing") for letter in "abcdefghijklmnopqrstuvwxyz"]
    named = notes(drawn_pdf(*others, page("It is long-", "term, as a term is long")), ".pdf")
    assert "there: long-term, aord-ing" in named


def test_details_above_the_header_leave_a_doubt():
    table = b"Invoice to,Acme,London\nItem,Qty,Price\n" + b"plum,3,4\n" * 9
    assert from_bytes(table, ".csv").header_doubt == MAY_BE_DATA


def test_a_csv_that_is_shown_as_written_needs_no_note():
    assert notes(b"name,town\nAnn,Oslo\n", ".csv") == ""


def test_a_word_that_the_document_spells_both_ways_is_named():
    pages = page("They recover it", "They shall re-", "cover it"), page("To re-cover")
    assert notes(drawn_pdf(*pages), ".pdf").endswith("may belong there: re-cover.")


def test_a_kept_hyphen_is_named():
    assert notes(drawn_pdf(page("In Java-", "Script it")), ".pdf").endswith("may not belong there: Java-Script.")


@pytest.mark.parametrize(
    ("lines", "shown"),
    [
        (["JavaScript is Java-", "Script"], "JavaScript is JavaScript"),
        (["IS NOT LIA-", "BLE"], "IS NOT LIABLE"),
        (["Tem-", "per-", "ature"], "Temperature"),
        (["Use --dry-", "run now"], "Use --dry-run now"),
        (["Since COVID-", "19 came"], "Since COVID-19 came"),
    ],
)
def test_a_broken_word_is_put_together(lines, shown):
    assert text(drawn_pdf(page(*lines)), ".pdf") == shown


@pytest.mark.parametrize(("footer", "header"), [([], []), (["1"], ["The Lease"]), (["Page 1 of 2"], [])])
def test_a_word_that_is_broken_between_pages_is_given_whole(footer, header):
    pages = page("Ask for reim-", *footer), page(*header, "bursement soon")
    lines = ["Ask for reim-", *footer, "[begun on the page before: reimbursement]", *header, "bursement soon"]
    assert text(drawn_pdf(*pages), ".pdf").split("\n") == lines


def test_a_note_holds_no_part_of_a_long_cell():
    table = f"<table><tr><td>sk-{'a1' * 30}<tr><td>b</table>"
    assert notes(table.encode(), ".html").endswith("a row with a long first cell.")


def test_a_note_holds_no_part_of_a_broken_key():
    assert notes(drawn_pdf(page("Use AIzaSy-", "x7Kq93mPz2")), ".pdf") == ""


@pytest.mark.parametrize("seed", range(5))
def test_mending_keeps_every_letter_and_leaves_no_mark(seed):
    chance = random.Random(seed)
    for _ in range(500):
        broken = "".join(chance.choices("aB1- \n\x02\u00ad\ufffe", k=chance.randint(0, 12)))
        mended = BrokenWords().mended(broken)
        assert [each for each in mended if each not in "- \n"] == [each for each in broken if each.isalnum()]
