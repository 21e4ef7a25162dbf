import docx
import PIL.Image

from tests.support import KEY, act, make_agent
from tests.support.web import pdf


def test_a_picture_reaches_the_model(agent, project):
    PIL.Image.new("RGB", (8, 8), "red").save(project / "shot.png")
    act(agent, "```file read shot.png\n```")
    assert len(agent.model.requests[-1].messages[-1].images) == 1


def test_a_damaged_picture_is_named(agent, project):
    (project / "shot.png").write_text("no")
    assert "shot.png is not a picture" in act(agent, "```file read shot.png\n```")


def test_a_pdf_is_read_with_its_pages_named(agent, project):
    (project / "lease.pdf").write_bytes(pdf("The rent is due."))
    assert act(agent, "```file read lease.pdf\n```") == "1\t[page 1]\n2\tThe rent is due."


def test_a_word_file_is_read_by_a_range_of_lines(agent, project):
    document = docx.Document()
    for words in ("one", "two", "three"):
        document.add_paragraph(words)
    document.save(project / "a.docx")
    assert act(agent, "```file read a.docx 2-3\n```") == "2\ttwo\n3\tthree"


def test_a_damaged_document_is_explained(agent, project):
    (project / "a.pptx").write_text("no")
    assert "damaged" in act(agent, "```file read a.pptx\n```")


def test_cutting_a_long_line_leaves_no_part_of_a_key(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (project / "a.txt").write_text("x" * 1988 + KEY)
    assert KEY[:12] not in act(make_agent(), "```file read a.txt\n```")
