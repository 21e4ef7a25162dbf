from contextlib import closing
from types import SimpleNamespace

import docx
import pptx
import pytest

from generalagent import events
from tests.support import make_agent
from tests.support.documents import at, drawn_pdf
from tests.support.retrieval import found, read
from tests.support.web import WebServer, pdf

# A question for each format, and what must be among the passages that are found.
ANSWERS = {
    "quinces": "a.md, line 5\nThe quince",
    "what's a medlar?": "b.pdf, page 2",
    "sloe": "The sloe is **blue**.",
    "loquat": "-302\nfruit,colour\n",
    "mulberry": "e.docx, paragraphs 1-2",
    "persimmon": "f.pptx, slide 1",
}
# What the report must say about each thing that cannot be indexed.
CAUSES = {
    "a.bin": "binary",
    "b.pdf": "encrypted",
    "c.pdf": "damaged",
    "d.docx": "damaged",
    "e.txt": "over 1 MB",
    "f.pdf": "scan",
    "missing": "no such file",
    "/gone": "404",
}


def write_every_format(folder):
    (folder / "a.md").write_text("# Title\n\n" + "filler " * 90 + "\n\nThe quince is golden.\n")
    (folder / "b.pdf").write_bytes(pdf("Nothing here.", "The medlar is brown."))
    (folder / "c.html").write_text("<script>var damson</script><p>The sloe is <b>blue</b>.</p>")
    (folder / "d.csv").write_text("fruit,colour\n" + "apple,green\n" * 300 + "loquat,orange\n")
    document = docx.Document()
    document.add_paragraph("Intro")
    document.add_table(1, 2).rows[0].cells[1].text = "mulberry"
    document.save(folder / "e.docx")
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "persimmon"
    deck.save(folder / "f.pptx")


@pytest.fixture(scope="module")
def library(isolated, tmp_path_factory):
    """What happens when one document of each format is indexed, and each is asked about."""
    with isolated(tmp_path_factory.mktemp("formats")) as folder, WebServer() as site, closing(make_agent()) as agent:
        write_every_format(folder)
        site.pages["/g"] = (200, "text/html", b"<p>The kumquat is small.</p>")
        seen = SimpleNamespace(url=f"{site.url}/g", events=[])
        seen.report = read(agent, ".", seen.url, events=seen.events)
        seen.requests_while_indexing = list(agent.model.requests)
        seen.passages = {question: found(agent, question) for question in [*ANSWERS, "kumquat", "damson"]}
        seen.fetches = len(site.seen)
        seen.system_prompts = {request.system for request in agent.model.requests}
        return seen


@pytest.mark.xdist_group("every format")
class TestEveryFormat:
    def test_is_indexed(self, library):
        assert library.report.startswith("Indexed 7 documents")

    def test_is_indexed_without_the_model(self, library):
        assert library.requests_while_indexing == []

    def test_is_indexed_with_progress_shown(self, library):
        assert any(isinstance(event, events.Progress) for event in library.events)

    @pytest.mark.parametrize("question", ANSWERS)
    def test_is_found_with_its_place(self, library, question):
        assert ANSWERS[question] in library.passages[question]

    def test_a_web_page_is_found_with_its_address(self, library):
        assert library.url in library.passages["kumquat"]

    def test_a_web_page_is_fetched_once(self, library):
        assert library.fetches == 1

    def test_a_script_in_html_is_not_indexed(self, library):
        assert library.passages["damson"] == ""

    def test_passages_leave_the_system_prompt_alone(self, library):
        assert len(library.system_prompts) == 1


@pytest.fixture(scope="module")
def report(isolated, tmp_path_factory):
    """The lines of the report on one good file and many bad ones."""
    with isolated(tmp_path_factory.mktemp("bad")) as folder, WebServer() as site, pytest.MonkeyPatch.context() as patch:
        patch.setattr("generalagent.documents.reading.LARGEST_TEXT", 10**6)
        (folder / "a.bin").write_bytes(b"\0\1\2\xff" * 99)
        (folder / "b.pdf").write_bytes(pdf("x", password="p"))
        (folder / "c.pdf").write_bytes(b"%PDF-1.4 junk")
        (folder / "d.docx").write_bytes(b"junk")
        (folder / "e.txt").write_bytes(b"x" * 1_000_001)
        (folder / "f.pdf").write_bytes(pdf(""))
        (folder / "good").write_text("plum")
        with closing(make_agent()) as agent:
            return read(agent, ".", "missing", f"{site.url}/gone").splitlines()


@pytest.mark.xdist_group("bad documents")
class TestBadDocuments:
    def test_do_not_keep_the_rest_from_being_indexed(self, report):
        assert report[0] == "Indexed 1 document: good."

    def test_get_a_line_each(self, report):
        assert len(report[1:]) == len(CAUSES)

    @pytest.mark.parametrize("name", CAUSES)
    def test_are_named_with_the_cause(self, report, name):
        [line] = [line for line in report if f"{name}: " in line]
        assert CAUSES[name] in line


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.html"])
def test_files_from_windows_read_as_clean_ones(project, encoding, name):
    def found_in(data):
        (project / name).write_bytes(data)
        agent = make_agent()
        read(agent, name)
        return found(agent, "creme")

    text = "ville;plat\nOrléans;crème brûlée à la française\nSète;café très serré, 5 €\n"
    clean = found_in(text.encode())
    assert "crème brûlée" in clean
    assert found_in(text.replace("\n", "\r\n").encode(encoding)) == clean


def test_a_large_file_with_one_late_accent_is_decoded_by_it(agent, project):
    (project / "a.csv").write_bytes(b"name,town\n" + b"Smith,Leeds\n" * 400_000 + "Müller,Köln\n".encode("cp1252"))
    read(agent, "a.csv")
    assert "Müller,Köln" in found(agent, "Müller")


@pytest.mark.parametrize("question", ["well-known", "reimbursement"])
def test_a_word_that_a_pdf_breaks_is_found(agent, project, question):
    lines = at(20, 100, "A well-") + at(20, 86, "known reim-") + at(20, 72, "bursement")
    (project / "a.pdf").write_bytes(drawn_pdf(lines))
    read(agent, "a.pdf")
    assert "a.pdf, page 1" in found(agent, question)


def test_the_report_names_a_guessed_header(agent, project):
    (project / "a.csv").write_text("Ann,Oslo\nBo,Rome\n")
    assert "Note on a.csv: The first full row was taken for the header" in read(agent, "a.csv")


@pytest.mark.parametrize("suffix", ["csv", "html"])
def test_many_notes_of_one_kind_do_not_hide_another(agent, project, suffix):
    for number in range(45):
        (project / f"{number}.{suffix}").write_text(f"<table><tr><td>a{number}\n<tr><td>b</table>")
    (project / "z.txt").write_bytes("价格表，苹果和梨的价格".encode("gbk"))
    assert "Note on z.txt: It is not valid UTF-8" in read(agent, ".")
