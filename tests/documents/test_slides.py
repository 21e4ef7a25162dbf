import pptx
import pytest
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.support.documents import notes, saved, text


@pytest.fixture
def deck():
    return pptx.Presentation()


@pytest.fixture
def slide(deck):
    return deck.slides.add_slide(deck.slide_layouts[0])


def test_a_slide_gives_its_title_groups_and_notes(deck, slide):
    slide.shapes.title.text = "Title\vmore"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.notes_slide.notes_text_frame.text = "Smile"
    assert text(saved(deck), ".pptx") == "Title\nmore\nGrouped\nSpeaker's notes: Smile"


def test_a_superscript_is_kept(deck, slide):
    slide.shapes.title.text = "10"
    power = slide.shapes.title.text_frame.paragraphs[0].add_run()
    power.text = "6"
    power.font._element.set("baseline", "30000")
    assert text(saved(deck), ".pptx") == "10⁶"


def test_a_hidden_slide_is_marked(deck, slide):
    slide.element.set("show", "0")
    assert text(saved(deck), ".pptx") == "[a hidden slide]"


def test_a_merged_cell_keeps_the_columns(deck, slide):
    table = slide.shapes.add_table(2, 2, 0, 0, 9, 9).table
    table.cell(0, 0).merge(table.cell(1, 0))
    table.cell(0, 0).text = "North"
    table.cell(1, 1).text = "2"
    assert text(saved(deck), ".pptx").endswith("| North | 2 |")


def test_a_chart_gives_its_data(deck, slide):
    data = CategoryChartData()
    data.categories = ["May"]
    data.add_series("Plums", [3.5])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    assert text(saved(deck), ".pptx") == "[chart]\n|  | Plums |\n| --- | --- |\n| May | 3.5 |"


def test_a_chart_with_no_categories_is_named(deck, slide):
    data = XyChartData()
    data.add_series("Plums").add_data_point(1, 2)
    slide.shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 9, 9, data)
    assert notes(saved(deck), ".pptx") == "Not read: 1 chart."
