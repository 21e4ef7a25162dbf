import pytest

from generalagent.documents import from_bytes
from tests.support.documents import SCAN, at, drawn_pdf, notes, read, text
from tests.support.web import pdf


def test_each_page_is_a_piece():
    assert list(from_bytes(pdf("One", "", "Three"), ".pdf").pieces) == [(1, "One"), (2, ""), (3, "Three")]


def test_an_encrypted_file_is_refused():
    with pytest.raises(ValueError, match=r"^it is encrypted"):
        read(pdf("x", password="p"), ".pdf")


def test_a_file_with_no_text_is_refused():
    with pytest.raises(ValueError, match=r"^it has no text"):
        read(drawn_pdf(SCAN), ".pdf")


@pytest.mark.parametrize(
    ("others", "note"),
    [
        ([SCAN] * 3, "No text was found on pages 2, 3, 4, which may be scanned"),
        ([SCAN] * 5, "No text was found on pages 2-6,"),
        ([SCAN + at(20, 20, "2")], "A picture fills most of page 2, which may be scanned"),
        (["q 9 0 0 9 0 0 cm /P Do Q " + at(20, 20, "Logo")], "Not read: the pictures on page 2."),
    ],
)
def test_pages_that_were_not_read_are_named(others, note):
    assert notes(drawn_pdf(at(20, 100, "One"), *others), ".pdf").startswith(note)


def test_plain_pages_need_no_note():
    assert notes(drawn_pdf(at(20, 100, "One")), ".pdf") == ""


@pytest.mark.parametrize(
    ("first", "second", "shown"),
    [
        ("Ask for reim-", "bursement soon", "Ask for reimbursement soon"),
        ("The Anglo-", "French pact", "The Anglo-French pact"),
        ("A co-op is a co-", "op", "A co-op is a co-op"),
        ("Pages 10-", "12", "Pages 10-\n12"),
    ],
)
def test_a_word_that_is_broken_over_two_lines_is_whole(first, second, shown):
    assert text(drawn_pdf(at(20, 100, first) + at(20, 86, second)), ".pdf") == shown


def test_a_superscript_is_kept():
    assert text(drawn_pdf(at(20, 100, "10") + at(33.4, 105, "6", size=8) + at(41, 100, "cells")), ".pdf") == "10⁶ cells"


def test_a_value_after_an_empty_cell_stays_under_its_heading():
    page = (
        at(20, 100, "Item") + at(120, 100, "Debit") + at(220, 100, "Credit") + at(20, 86, "Rent") + at(220, 86, "500")
    )
    heading, row = text(drawn_pdf(page), ".pdf").splitlines()
    assert row.index("500") == heading.index("Credit")


@pytest.mark.parametrize(
    ("annotation", "shown"),
    [
        ("/Subtype/Widget/FT/Tx/T(tenant)/V(Ann Lee)", "[form field tenant: Ann Lee]"),
        ("/Subtype/Widget/FT/Btn/T(pets)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>", "[form field pets: checked (Yes)]"),
        ("/Subtype/Widget/FT/Btn/T(pets)/V/Off/AS/Off/AP<</N<</Yes 4 0 R>>>>", "[form field pets: not checked]"),
        ("/Subtype/Widget/FT/Ch/Ff 131072/T(term)/V(b)/Opt[[(a)(Week)][(b)(Year)]]", "[form field term: Year]"),
        ("/Subtype/FreeText/Contents(Void)", "[comment: Void]"),
        ("/Subtype/StrikeOut", "[struck out: Lease]"),
    ],
)
def test_what_was_added_to_a_page_is_kept(annotation, shown):
    assert text(drawn_pdf(at(20, 100, "Lease"), annotations=[annotation]), ".pdf") == f"Lease\n{shown}"


@pytest.mark.parametrize(
    ("drawn", "shown"),
    [
        ("46 103.5 m 63 103.5 l S", "may ~~not~~ sublet"),
        ("46 103 17 0.6 re f", "may ~~not~~ sublet"),
        ("46 98.5 m 63 98.5 l S", "may not sublet"),
        ("0 103.5 m 500 103.5 l S", "may not sublet"),
    ],
    ids=["a stroke", "a thin box", "an underline", "a chart's grid"],
)
def test_words_with_a_line_through_them_are_marked(drawn, shown):
    assert text(drawn_pdf(at(20, 100, "may not sublet") + drawn), ".pdf") == shown


@pytest.mark.parametrize("turn", ["0 1 -1 0 300 0", "-1 0 0 -1 300 200", "0 -1 1 0 0 200"])
def test_a_table_that_is_turned_keeps_its_columns(turn):
    table = at(20, 100, "Item") + at(80, 100, "Q1") + at(140, 100, "Q2") + at(20, 80, "pears") + at(140, 80, "12")
    assert text(drawn_pdf(f"{turn} cm {table}"), ".pdf") == text(drawn_pdf(table), ".pdf")


def test_narrow_columns_line_up():
    table = at(20, 100, "Item") + at(56, 100, "Q1") + at(84, 100, "Q2") + at(20, 80, "figs") + at(84, 80, "12")
    header, row = text(drawn_pdf(table), ".pdf").splitlines()
    assert row.index("12") == header.index("Q2")
