import io

import docx
import pytest
from PIL import Image

from tests.support.documents import notes, read, saved, text, word


def run(words, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{words}</w:t></w:r>'


def paragraph(*parts):
    return f"<w:p>{''.join(parts)}</w:p>"


def cell(words, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(run(words))}</w:tc>"


def table(*rows):
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in rows) + "</w:tbl>"


def formula(xml):
    return f"<m:oMath>{xml}</m:oMath>".replace("[", "<m:r><m:t>").replace("]", "</m:t></m:r>")


@pytest.mark.parametrize(
    ("middle", "shown"),
    [
        (f"<w:ins>{run('not ')}</w:ins>", "not "),
        (f"<w:moveTo>{run('not ')}</w:moveTo>", "not "),
        ("<w:del><w:r><w:delText>never </w:delText></w:r></w:del>", ""),
        (f"<w:moveFrom>{run('not ')}</w:moveFrom>", ""),
        (f"<w:sdt><w:sdtContent>{run('not ')}</w:sdtContent></w:sdt>", "not "),
        (f"<w:fldSimple>{run('not ')}</w:fldSimple>", "not "),
        (f"<w:dir>{run('not ')}</w:dir>", "not "),
        (f'<w:hyperlink w:anchor="a">{run("not ")}</w:hyperlink>', "not "),
        (run("n", "<w:b/>") + run("ot ", "<w:i/>"), "not "),
        (run("not ", "<w:vanish/>"), ""),
        (run("not ", '<w:vanish w:val="0"/>'), "not "),
        (run("not ", "<w:strike/>"), "~~not~~ "),
        (run("not ", "<w:dstrike/>"), "~~not~~ "),
        (run("10") + run("6", '<w:vertAlign w:val="superscript"/>') + run(" "), "10⁶ "),
        (run("H") + run("2", '<w:vertAlign w:val="subscript"/>') + run("O "), "H₂O "),
        (f"<w:r><w:ruby><w:rt>{run('か')}</w:rt><w:rubyBase>{run('家')}</w:rubyBase></w:ruby></w:r>", "家"),
        (formula("<m:f><m:num>[1]</m:num><m:den>[2]</m:den></m:f>"), "(1)/(2)"),
        (formula("<m:m>[1]</m:m>"), "[equation]"),
        (run("&lt;b&gt; "), "<b> "),
    ],
)
def test_a_sentence_reads_as_word_shows_it(middle, shown):
    assert text(word(paragraph(run("may "), middle, run("sublet"))), ".docx") == f"may {shown}sublet"


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (f"<w:ins>{run('a')}</w:ins>", "It has tracked changes, and is shown with all of them accepted."),
        (run("a", "<w:vanish/>"), "Not read: 1 hidden passage."),
        (formula("<m:m>[1]</m:m>"), "Not read: 1 equation."),
        ('<w:r><w:drawing><a:graphicData uri="x/chart"/></w:drawing></w:r>', "Not read: 1 chart."),
        (run("a"), ""),
    ],
)
def test_what_is_not_shown_is_named(content, note):
    assert notes(word(paragraph(content)), ".docx") == note


def test_a_page_break_parts_words():
    body = paragraph(run("one"), '<w:r><w:br w:type="page"/></w:r>', run("two"))
    assert text(word(body), ".docx").split() == ["one", "two"]


def test_a_footnote_is_kept_with_its_number():
    body = paragraph(run("Rent"), '<w:r><w:footnoteReference w:id="2"/></w:r>')
    footnotes = f'<w:footnote w:id="2">{paragraph(run("Due monthly."))}</w:footnote>'
    assert text(word(body, footnotes=footnotes), ".docx") == "Rent[1]\n\n1. Due monthly."


def test_a_comment_is_kept():
    document = docx.Document()
    document.add_comment(document.add_paragraph("Rent").runs, "Too high?")
    assert "Too high?" in text(saved(document), ".docx")


def test_a_footer_is_kept():
    assert text(word(paragraph(run("a")), footer1=paragraph(run("Draft"))), ".docx") == "a\n\n[page footer: Draft]"


def test_a_picture_is_marked_and_named():
    picture = io.BytesIO()
    Image.new("L", (1, 1)).save(picture, "PNG")
    document = docx.Document()
    document.add_picture(picture)
    assert read(saved(document), ".docx") == ("[picture]", "Not read: 1 picture.")


class TestATable:
    def rows(self, *rows):
        return text(word(table(*rows)), ".docx").replace("| --- | --- |\n", "").splitlines()

    def test_repeats_a_cell_that_is_merged_downwards(self):
        first = cell("North", '<w:vMerge w:val="restart"/>') + cell("1")
        assert self.rows(first, cell("", "<w:vMerge/>") + cell("2")) == ["| North | 1 |", "| North | 2 |"]

    def test_repeats_a_cell_that_is_merged_across(self):
        assert self.rows(cell("Q1", '<w:gridSpan w:val="2"/>'), cell("a") + cell("b"))[0] == "| Q1 | Q1 |"

    def test_repeats_a_cell_that_is_merged_across_in_the_old_way(self):
        merged = cell("Q1", '<w:hMerge w:val="restart"/>') + "<w:tc><w:tcPr><w:hMerge/></w:tcPr><w:p/></w:tc>"
        assert self.rows(merged + cell("Q2"), cell("a") + cell("b") + cell("c"))[0] == "| Q1 | Q1 | Q2 |"

    def test_keeps_the_columns_of_a_row_that_begins_late(self):
        late = '<w:trPr><w:gridBefore w:val="1"/></w:trPr>' + cell("c")
        assert self.rows(cell("a") + cell("b"), late)[1] == "|  | c |"

    def test_keeps_a_table_in_a_cell(self):
        inner = table(cell("x") + cell("1"), cell("y") + cell("2"))
        assert self.rows(cell("a") + f"<w:tc>{inner}</w:tc>") == ["| a | [x; 1] [y; 2] |"]


class TestNumberedClauses:
    RULES = (
        '<w:abstractNum w:abstractNumId="0">'
        '<w:lvl w:ilvl="0"><w:start w:val="4"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>'
        '<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1(%2)"/></w:lvl>'
        '<w:lvl w:ilvl="2"><w:start w:val="4"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="%3"/></w:lvl>'
        '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
        '<w:num w:numId="2"><w:abstractNumId w:val="0"/>'
        '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>'
    )

    def labels(self, *items):
        numbering = '<w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="{}"/></w:numPr></w:pPr>'
        body = "".join(paragraph(numbering.format(*item), run("x")) + paragraph(run("x")) for item in items)
        return text(word(body, numbering=self.RULES), ".docx").replace("x", "").split()

    def test_count_on_across_other_paragraphs(self):
        assert self.labels((0, 1), (1, 1), (1, 1), (0, 1), (1, 1), (2, 1)) == ["4.", "4(a)", "4(b)", "5.", "5(a)", "IV"]

    def test_can_begin_again(self):
        assert self.labels((0, 1), (0, 2), (0, 2)) == ["4.", "1.", "2."]

    def test_can_come_from_a_style(self):
        document = docx.Document()
        document.add_paragraph("one", "List Number")
        document.add_paragraph("two", "List Number")
        assert text(saved(document), ".docx") == "1. one\n\n2. two"


def test_a_heading_is_marked():
    document = docx.Document()
    document.add_heading("Rent", 2)
    assert text(saved(document), ".docx") == "## Rent"


@pytest.mark.parametrize(
    ("style", "shown"),
    [('<w:vertAlign w:val="superscript"/>', "10⁶"), ("<w:strike/>", "10~~6~~"), ("<w:vanish/>", "10")],
)
def test_formatting_counts_when_it_comes_from_a_style(style, shown):
    base = f'<w:style w:type="character" w:styleId="a"><w:rPr>{style}</w:rPr></w:style>'
    derived = '<w:style w:type="character" w:styleId="b"><w:basedOn w:val="a"/></w:style>'
    body = paragraph(run("10"), run("6", '<w:rStyle w:val="b"/>'))
    assert text(word(body, styles=base + derived), ".docx") == shown


def test_a_run_can_undo_its_paragraphs_strike():
    void = '<w:style w:type="paragraph" w:styleId="a"><w:rPr><w:strike/></w:rPr></w:style>'
    body = paragraph('<w:pPr><w:pStyle w:val="a"/></w:pPr>', run("old"), run(" new", '<w:strike w:val="0"/>'))
    assert text(word(body, styles=void), ".docx") == "~~old~~ new"


def test_a_raised_number_is_a_superscript():
    assert text(word(paragraph(run("10"), run("6", '<w:position w:val="8"/>'))), ".docx") == "10⁶"


def test_a_letter_in_the_symbol_font_is_the_sign_that_is_shown():
    body = paragraph(run("5 "), run("m", '<w:rFonts w:ascii="Symbol"/>'), run("g"))
    assert text(word(body), ".docx") == "5 \u03bcg"


def test_a_symbol_that_is_not_known_is_named():
    assert "1 symbol" in notes(word(paragraph('<w:r><w:sym w:font="Ours" w:char="F041"/></w:r>')), ".docx")


def test_a_header_is_read_as_the_body_is():
    header = paragraph(run("10"), run("6", '<w:vertAlign w:val="superscript"/>'), run(" unseen", "<w:vanish/>"))
    assert text(word(paragraph(run("x")), header1=header), ".docx").endswith("[page header: 10⁶]")


def test_headings_in_one_cell_stay_apart():
    style = '<w:pPr><w:pStyle w:val="Heading3"/></w:pPr>'
    both = paragraph(style, run("Flat 1")) + paragraph(style, run("2 rooms"))
    assert text(word(table(f"<w:tc>{both}</w:tc>")), ".docx") == "| Flat 1 2 rooms |"


def test_a_bookmark_among_the_cells_does_not_undo_a_merge():
    top = cell("North", '<w:vMerge w:val="restart"/>') + cell("1")
    bottom = cell("", "<w:vMerge/>") + '<w:bookmarkStart w:id="1" w:name="OLE_LINK1"/>' + cell("2")
    assert "| North | 2 |" in text(word(table(top, bottom)), ".docx")


@pytest.mark.parametrize(("after", "shown"), [("", "Prices"), (table(cell("plum")), "Prices\n\n| plum |")])
def test_a_paragraph_whose_mark_is_deleted_stays_if_it_has_none_to_join(after, shown):
    body = paragraph("<w:pPr><w:rPr><w:del/></w:rPr></w:pPr>", run("Prices")) + after
    assert text(word(body), ".docx") == shown
