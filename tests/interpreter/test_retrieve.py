import asyncio
import sqlite3

import docx
import pptx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from generalagent import events
from generalagent.documents import Document
from generalagent.interpreter.retrieve import terms
from generalagent.interpreter.retrieve.passages import passages
from generalagent.testing import ScriptedModel
from tests.support import KEY, act, make_agent, stored_bytes, turn
from tests.support.web import pdf


def read(agent, *lines, **options):
    return turn(agent, text="```read\n" + "\n".join(lines) + "\n```", **options).text


def found(agent, question):
    turn(agent, "ok", text=question)
    return next(m.attached for m in reversed(agent.model.requests[-1].messages) if m.content == question)


def test_every_format_is_found_with_its_place(agent, project, site):
    (project / "a.md").write_text("# Title\n\n" + "filler " * 90 + "\n\nThe quince is golden.\n")
    (project / "b.pdf").write_bytes(pdf("Nothing here.", "The medlar is brown."))
    (project / "c.html").write_text("<script>var damson</script><p>The sloe is <b>blue</b>.</p>")
    (project / "d.csv").write_text("fruit,colour\n" + "apple,green\n" * 300 + "loquat,orange\n")
    document, deck = docx.Document(), pptx.Presentation()
    document.add_paragraph("Intro")
    document.add_table(1, 2).rows[0].cells[1].text = "mulberry"
    document.save(project / "e.docx")
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "persimmon"
    deck.save(project / "f.pptx")
    site.pages["/g"] = (200, "text/html", b"<p>The kumquat is small.</p>")
    seen = []
    assert read(agent, ".", f"{site.url}/g", events=seen).startswith("Indexed 7 documents")
    assert agent.model.requests == [] and any(isinstance(event, events.Progress) for event in seen)
    expected = {
        "quinces": "a.md, line 5\nThe quince",
        "what's a medlar?": "b.pdf, page 2",
        "sloe": "The sloe is **blue**.",
        "loquat": "-302\nfruit,colour\n",
        "mulberry": "e.docx, paragraphs 1-2",
        "persimmon": "f.pptx, slide 1",
        "kumquat": f"{site.url}/g",
    }
    assert {question: text for question, text in expected.items() if text not in found(agent, question)} == {}
    assert found(agent, "damson") == "" and len(site.seen) == 1
    assert len({request.system for request in agent.model.requests}) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.html"])
def test_files_from_windows_read_as_clean_ones(project, encoding, name):
    text = "ville;plat\nOrléans;crème brûlée à la française\nSète;café très serré, 5 €\n"
    results = []
    for data in (text.encode(), text.replace("\n", "\r\n").encode(encoding)):
        (project / name).write_bytes(data)
        read(agent := make_agent(), name)
        results.append(found(agent, "creme"))
    assert results[0] == results[1] and "crème brûlée" in results[0]


@pytest.mark.parametrize(
    ("text", "question"),
    [("北京是中国的首都。", "首都在哪里"), ("猫が好きです", "猫"), ("ฉันชอบกินมะม่วงมาก", "มะม่วง"), ("सेब लाल है", "सेब")],
)
def test_other_scripts(agent, project, text, question):
    (project / "a").write_text(text)
    (project / "b").write_text("上海很大 犬です สวัสดี केला")
    read(agent, "?")
    assert text in found(agent, question) and "上海" not in found(agent, question)


def test_folders_and_globs_skip_what_is_private_or_ignored(agent, project, monkeypatch):
    for name in ("ok.txt", "sub/deep.txt", ".hidden.txt", "credentials.txt", "build/out.txt", "../outside.txt"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("plum")
    (project / ".gitignore").write_text("build/\n")
    (project / "link.txt").symlink_to("../outside.txt")
    assert read(agent, "*.txt").startswith("Indexed 1 document: ok.txt.\nSkipped credentials.txt")
    for line in ("**/*.txt", "."):
        assert read(agent, line).startswith("Indexed 2 documents: ok.txt, sub/deep.txt.")


def test_bad_files_are_named_and_the_rest_is_indexed(agent, project, site, monkeypatch):
    monkeypatch.setattr("generalagent.documents.reading.LARGEST_TEXT", 10**6)
    files = {
        "a.bin": (b"\0\1\2\xff" * 99, "binary"),
        "b.pdf": (pdf("x", password="p"), "encrypted"),
        "c.pdf": (b"%PDF-1.4 junk", "damaged"),
        "d.docx": (b"junk", "damaged"),
        "e.txt": (b"x" * 1_000_001, "over 1 MB"),
        "f.pdf": (pdf(""), "scan"),
    }
    for name, (data, _) in files.items():
        (project / name).write_bytes(data)
    (project / "good").write_text("plum")
    first, *skipped = read(agent, ".", "missing", f"{site.url}/gone").splitlines()
    causes = {name: cause for name, (_, cause) in files.items()} | {"missing": "no such file", "/gone": "404"}
    assert first == "Indexed 1 document: good." and len(skipped) == len(causes)
    assert all(any(name in line and cause in line for line in skipped) for name, cause in causes.items())


def test_the_index_follows_the_files_and_the_workspace(agent, reopen, project, tmp_path, monkeypatch):
    (project / "a").write_text("plums are red")
    (project / "b").write_text("pears are green")
    read(agent, ".")
    (project / "a").write_text(f"plums are blue {KEY}")
    (project / "b").unlink()
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    agent = reopen(agent)
    answer = found(agent, "plums or pears?")
    assert "blue" in answer and "red" not in answer and "green" not in answer
    assert KEY.encode() not in stored_bytes(agent.workspace.directory)
    assert "blue" in found(make_agent(asyncio.run(agent.fork(tmp_path / "fork"))), "plums")
    asyncio.run(agent.undo()), asyncio.run(agent.undo())
    assert found(agent, "plums") == ""


def test_a_question_beside_the_block_goes_to_the_model(agent, project):
    (project / "a").write_text("plums are red")
    assert turn(agent, "Red.", text="```read\na\n```\nWhat colour are plums?").text == "Red."
    assert "plums are red" in agent.model.requests[0].messages[-1].text


def test_the_model_cannot_index_and_can_find_summarised_turns(project):
    agent = make_agent(model=ScriptedModel(context_tokens=4000))
    assert turn(agent, "```read\n.\n```").used_tools == []
    turn(agent, "Noted.", text="The gate code is 7391.")
    for _ in range(14):
        turn(agent, "word " * 300, "word " * 300)
    assert "7391" not in "".join(message.text for message in agent.model.requests[-1].messages)
    assert "The gate code is 7391." in act(agent, *["```retrieve\ngate code\n```"] * 2)


def test_embeddings_are_fused_with_words(server, project, monkeypatch):
    monkeypatch.setenv("EMBEDDING_MODEL", "embedder")
    server.embed = lambda text: [float("automobile" in text or "car" in text), 0.1]
    server.default = "ok"
    for number in range(9):
        (project / str(number)).write_text(f"filler {number}")
    (project / "meaning").write_text("The automobile is in the barn.")
    (project / "words").write_text("The tractor is in the yard.")
    agent = make_agent(model=None)
    for text in ("```read\n.\n```", "Where are the car and the tractor?"):
        asyncio.run(agent.run(text, None))
    assert "barn" in server.last and "yard" in server.last
    assert [len(request["input"]) for request in server.requests if "input" in request] == [11, 1]


@given(st.text(max_size=40))
def test_any_question_is_a_valid_query(question):
    db = sqlite3.connect(":memory:")
    db.execute(f"CREATE VIRTUAL TABLE t USING fts5 (terms, {terms.TOKENIZER})")
    assert db.execute("SELECT * FROM t WHERE t MATCH ?", (terms.query(question) or '""',)).fetchall() == []


@given(st.lists(st.integers(0, 900), max_size=12))
def test_passages_are_bounded_and_lose_no_word(lengths):
    lines = [" ".join(f"w{row}x{n}" for n in range(length)) for row, length in enumerate(lengths)]
    texts = [text for _, text in passages(Document("line", enumerate(lines, 1)))]
    assert all(len(text) <= 2000 for text in texts) and set(" ".join(lines).split()) <= set(" ".join(texts).split())


def test_a_page_that_cannot_be_fetched_again_keeps_its_copy(agent, site):
    site.pages["/a"] = (200, "text/plain", b"plums are red")
    read(agent, f"{site.url}/a")
    site.pages.clear()
    assert "404" in read(agent, f"{site.url}/a") and "red" in found(agent, "plums")


def test_a_large_file_with_one_late_accent(agent, project):
    (project / "a.csv").write_bytes(b"name,town\n" + b"Smith,Leeds\n" * 400_000 + "Müller,Köln\n".encode("cp1252"))
    read(agent, "a.csv")
    assert "Müller,Köln" in found(agent, "Müller")
