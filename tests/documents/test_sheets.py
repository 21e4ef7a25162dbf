import datetime

import pytest
import xlwt

from tests.support.documents import notes, read, saved, text, workbook, zipped


def rows(fill):
    return text(workbook(fill), ".xlsx").splitlines()[1:]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (3, "", "3"),
        (0.1 + 0.2, "", "0.3"),
        (1234567890123456, "", "1234567890123456"),
        (0.075, "0.0%", "7.5%"),
        (0.5, "0%", "50%"),
        (5, '0"%"', "5"),
        (123, "00000", "00123"),
        (True, "", "TRUE"),
        (datetime.date(2024, 2, 1), "dd/mm/yy", "2024-02-01"),
        (1.5, "[h]:mm", "36:00:00"),
        (83.45 / 86400, "[mm]:ss.00", "0:01:23.45"),
        ("a|b\nc", "", "a\\|b c"),
    ],
)
def test_a_value_is_shown_for_what_it_is(value, number_format, shown):
    def fill(book, sheet):
        sheet.write("C3", value, book.add_format({"num_format": number_format}))

    assert rows(fill) == [f"| {shown} |"]


@pytest.mark.parametrize(("stored", "shown"), [(0, "=1+2"), ("", "=1+2"), (3, "3"), ("#DIV/0!", "#DIV/0!")])
def test_a_formula_gives_its_value_or_else_itself(stored, shown):
    assert rows(lambda book, sheet: sheet.write_formula("A1", "=1+2", None, stored)) == [f"| {shown} |"]


def test_a_formula_with_no_value_is_named():
    data = workbook(lambda book, sheet: sheet.write_formula("A1", "=1+2"))
    assert notes(data, ".xlsx").startswith("No value is stored for 1 formula in Sales")


def test_merged_and_empty_cells_keep_the_columns_under_a_title():
    def fill(book, sheet):
        sheet.write("A1", "Harvest")
        sheet.write_row("A3", ["region", "May", "June"])
        sheet.merge_range("A4:A5", "North")
        sheet.write("C4", 1)
        sheet.merge_range("B5:C5", 7)

    assert rows(fill) == [
        "| Harvest |  |  |",
        "| region | May | June |",
        "| --- | --- | --- |",
        "| North |  | 1 |",
        "| North | 7 | 7 (merged) |",
    ]


def test_a_comment_stands_in_its_cell():
    assert rows(lambda book, sheet: sheet.write_comment("B2", "check")) == ["| [comment: check] |"]


def test_every_sheet_is_named_and_a_hidden_one_is_marked():
    assert text(workbook(lambda book, sheet: book.add_worksheet("Old").hide()), ".xlsx") == "Sales\nOld (hidden)"


def test_a_chart_is_named():
    def fill(book, sheet):
        chart = book.add_chart({"type": "pie"})
        chart.add_series({"values": "=Sales!A1:A2"})
        sheet.insert_chart("B1", chart)

    assert notes(workbook(fill), ".xlsx") == "Not read: 1 chart."


def test_a_sheet_that_spans_too_many_cells_is_refused():
    def fill(book, sheet):
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)

    with pytest.raises(ValueError, match="over 5,000,000 cells"):
        rows(fill)


def test_the_old_excel_format_is_read():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sales")
    sheet.write_merge(0, 1, 0, 0, "North")
    sheet.write(1, 1, 2)
    assert text(saved(book), ".xls").endswith("| North | 2 |")


def open_document(*rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    body = f'<office:spreadsheet><table:table table:name="Sales">{table}</table:table></office:spreadsheet>'
    content = f"<office:document-content {spaces}><office:body>{body}</office:body></office:document-content>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


class TestAnOpenDocument:
    SHARE = '<table:table-cell office:value-type="percentage" office:value="0.5"/>'

    def test_keeps_merged_cells_and_percentages(self):
        north = (
            '<table:table-cell office:value-type="string" table:number-rows-spanned="2">'
            "<text:p>North</text:p></table:table-cell>"
        )
        data = open_document(north + self.SHARE, "<table:covered-table-cell/>" + self.SHARE)
        assert text(data, ".ods").endswith("| North | 50% |")

    def test_shows_a_formula_with_no_value(self):
        assert text(open_document('<table:table-cell table:formula="of:=1+2"/>'), ".ods") == "Sales\n| =1+2 |"

    def test_that_repeats_a_value_too_often_is_refused(self):
        with pytest.raises(ValueError, match="over 5,000,000 cells"):
            read(open_document(self.SHARE.replace("/>", ' table:number-columns-repeated="9999999"/>')), ".ods")


@pytest.mark.parametrize(("font", "shown"), [({"font_script": 1}, "10⁶"), ({"font_strikeout": True}, "10~~6~~")])
def test_a_part_of_a_cell_may_be_raised_or_struck_out(font, shown):
    assert rows(lambda book, sheet: sheet.write_rich_string("A1", "10", book.add_format(font), "6")) == [f"| {shown} |"]


def test_a_cell_that_is_struck_out_is_marked():
    assert rows(lambda book, sheet: sheet.write("A1", 500, book.add_format({"font_strikeout": True}))) == [
        "| ~~500~~ |"
    ]


def test_a_link_whose_target_is_not_shown_is_named():
    data = workbook(lambda book, sheet: sheet.write_url("A1", "https://example.org/terms", string="here"))
    assert notes(data, ".xlsx") == "Not read: 1 link target."
