"""Tables in CSV files and on web pages."""

import csv
import io
import random

import pytest

from generalagent.documents import from_bytes, html_to_markdown


@pytest.mark.parametrize(
    ("above", "header", "row"),
    [
        ("", "name,town", '"Lee, Ann",Leeds'),
        ("", "name;price", "plum;1,50"),
        ("", "name;price;tax", "plum;1,50;0,25"),
        ("", "name\tnote", "plum\tred, ripe; soft"),
        ("", "name|note", "plum|red"),
        ("", ",price", "plum,3"),
        ("", "name,2023,2024", "plum,3,4"),
        ("", "name,price", "plum,3,"),
        ("", 'name,"price\nin euros"', "plum,3"),
        ("", "name", "plum"),
        ("sep=;\n", "name;price", "plum;1,50"),
        ("Harvest,,\n,,\n", "name,price,tax", "plum,3,1"),
        ("Harvest, by fruit\n", "name,price,tax", "plum,3,1"),
        ("Exported,2024-01-02,\n", "name,price,tax", "plum,3,1"),
        ("Account,Savings\nPeriod,May 2024\n", "name,price,tax", "plum,3,1"),
        ("# made by hand, in May\n", "name,price", "plum,3"),
        ("", "", "1,2"),
    ],
)
def test_the_header_of_a_csv_is_found(above, header, row):
    assert from_bytes(f"{above}{header}\n{f'{row}{chr(10)}' * 200}".encode(), ".csv").header == header


@pytest.mark.parametrize("top", ["Ann,Oslo,2024-01-05,7.50", ",,,total\nAnn,Oslo,2024-01-05,7"])
def test_a_first_row_that_is_like_the_others_is_no_header(top):
    assert from_bytes((f"{top}\n" + "Bo,Rome,2024-02-01,12\n" * 9).encode(), ".csv").header == ""


@pytest.mark.parametrize("header", ["Region,2010,2020", "Region,2024-01,2024-02", "Pupil,1,2"])
def test_years_months_and_counting_numbers_are_names(header):
    assert from_bytes((f"{header}\n" + "North,5,6\n" * 9).encode(), ".csv").header == header


@pytest.mark.parametrize("seed", range(30))
def test_no_data_is_taken_for_the_header(seed):
    chance = random.Random(seed)
    width = chance.randint(2, 6)
    file = io.StringIO()
    writer = csv.writer(file, delimiter=chance.choice(",;\t"))
    writer.writerow("abcdef"[:width])
    writer.writerows(chance.choices(["Lee, Ann", "1,5", "a;b", "", 'x"y', "p\nq", "7"], k=width) for _ in range(80))
    assert from_bytes(file.getvalue().encode(), ".csv").header == file.getvalue().splitlines()[0]


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ("<tr><td rowspan=2>North<td>1<tr><td>2", "| North | 2 |"),
        ("<tr><td rowspan=0>North<td>1<tr><td>2<tr><td>3", "| North | 3 |"),
        ("<tr><td>a<td rowspan=2>b<td>c<tr><td>d<td>e", "| d | b | e |"),
        ("<tr><td>a<td>b<td>c<tr><td colspan=2>9<td>e", "| 9 | 9 (merged) | e |"),
        ("<tr><td>a<td>b<tr><td><td>x|y", "|  | x\\|y |"),
        ("<tr><td>a<td><table><tr><td>x<td>1</table>", "| a | [x; 1] |"),
        ("<tr><td><p>one<p>two<td>3<br>4", "| one two | 3 4 |"),
    ],
)
def test_a_table_on_a_page_keeps_its_columns(rows, last):
    assert html_to_markdown(f"<table>{rows}</table>").splitlines()[-1] == last


def test_spans_that_cover_too_many_cells_are_refused(monkeypatch):
    monkeypatch.setattr("generalagent.documents.tables.MOST_CELLS", 999)
    with pytest.raises(ValueError, match="over 999 cells"):
        html_to_markdown("<table><tr><td colspan=1000>a</table>")


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("10<sup>-6</sup> x<sub>ij</sub> 1<sup>st</sup>", "10⁻⁶ x_(ij) 1st"),
        ("<ol start=3><li>a<li value=7>b<li>c</ol>", "3. a\n7. b\n8. c"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ("<strike>£9</strike> £5", "~~£9~~ £5"),
        ("<img alt='A plum' src='data:image/png;base64,QUJD'>", "[picture: A plum]"),
        ("<input type=checkbox checked>pets", "[x] pets"),
        ("<input type=hidden value=token>a", "a"),
        ("<math alttext='x^2'><mi>x</mi><mn>2</mn></math>", "$x^2$"),
        ("<iframe src='http://example.org/a'></iframe>", "[embedded page, not read: http://example.org/a]"),
        ("<svg><text>Sales</text></svg>", "[drawing: Sales]"),
    ],
)
def test_a_page_loses_no_meaning(html, shown):
    assert html_to_markdown(f"<p>{html}") == shown


def test_many_tables_that_grow_too_long_together_are_refused(monkeypatch):
    monkeypatch.setattr("generalagent.documents.markdown.LONGEST_TABLES", 999)
    with pytest.raises(ValueError, match="over 999 characters"):
        html_to_markdown("<table><tr><td colspan=100>a</table>" * 3)


def test_a_row_that_a_style_strikes_out_is_marked():
    page = '<table><tr style="text-decoration: line-through"><td>plum</td><td>10</td></tr></table>'
    assert html_to_markdown(page) == "| ~~plum~~ | ~~10~~ |"


def test_an_empty_main_does_not_hide_the_page():
    assert html_to_markdown("<main> </main><p>Closed on Sunday</p>") == "Closed on Sunday"
