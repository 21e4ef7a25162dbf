import base64

import pytest
from acp import RequestError, schema

from generalagent.acp.content import escaped
from generalagent.acp.prompts import text_of
from generalagent.acp.reply_text import ReplyText
from generalagent.events import Text
from tests.support.editor import text
from tests.support.pictures_made import png
from tests.support.web import pdf


def encoded(data):
    return base64.b64encode(data).decode()


def link(uri):
    return schema.ResourceContentBlock(name="a link", uri=uri)


def embedded(uri, words):
    return schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=uri, text=words))


def test_a_picture_reaches_the_model(thread, model):
    thread.send("What is it?", schema.ImageContentBlock(data=encoded(png()), mime_type="image/png"))
    assert "data:image/png;base64" in model.last


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        (schema.ImageContentBlock(data=encoded(b"plums"), mime_type="image/png"), "not a picture"),
        (schema.ImageContentBlock(data="a", mime_type="image/png"), "not base64"),
        (schema.AudioContentBlock(data="", mime_type="audio/wav"), "Audio"),
        (embedded("file:///big.txt", "a" * 1_000_001), "over 1,000,000"),
    ],
    ids=["picture", "base64", "audio", "size"],
)
def test_what_cannot_be_attached_is_refused(thread, block, cause):
    with pytest.raises(RequestError, match=cause):
        thread.send("Look", block)


def test_an_embedded_file_is_the_editors_text(thread, model, project):
    (project / "a.txt").write_text("on the disk")
    thread.send("See", embedded((project / "a.txt").as_uri(), "not yet saved"))
    assert "not yet saved" in model.last
    assert "on the disk" not in model.last


def test_a_block_in_an_embedded_file_does_not_run(thread):
    assert thread.send("See", embedded("file:///a.md", "```plan\n- pick\n```")).of_kind("plan") == []


def test_an_embedded_document_is_read(thread, model):
    blob = schema.BlobResourceContents(uri="file:///a", blob=encoded(pdf("Ripe plums")), mime_type="application/pdf")
    thread.send("See", schema.EmbeddedResourceContentBlock(resource=blob))
    assert "Ripe plums" in model.last


def test_a_linked_file_is_attached(thread, model, project):
    (project / "my notes.txt").write_text("ripe plums")
    thread.send("See", link((project / "my notes.txt").as_uri()))
    assert "ripe plums" in model.last


def test_a_link_to_the_web_is_only_named(thread, model, closed_port):
    thread.send("See", link(f"http://{closed_port}/page"))
    assert f"See @http://{closed_port}/page" in model.last


def test_a_typed_mention_is_attached(thread, model, project):
    (project / "a.txt").write_text("ripe plums")
    thread.send("See @a.txt")
    assert "ripe plums" in model.last


def test_a_files_name_begins_no_command(project):
    assert text_of([link((project / "!ls").as_uri())], project) == "@!ls"


def test_a_files_name_in_a_command_is_one_word(project):
    assert text_of([text("!wc "), link((project / "a; b").as_uri())], project) == "!wc 'a; b'"


def test_our_own_words_are_not_markdown():
    assert escaped("__init__.py, a_b.py\n![x](y)") == "\\_\\_init\\_\\_.py, a_b.py  \n!\\[x](y)"


def test_a_block_that_became_no_call_is_shown_and_closed():
    written = []
    reply = ReplyText(lambda info: True, written.append)
    reply.feed(Text("```shell run\n", "fence"))
    reply.feed(Text("ls", "code"))
    reply.release()
    assert "".join(written).strip() == "```shell run\nls\n```"


@pytest.mark.parametrize(
    ("uri", "name"),
    [
        ("file:/a/b", "/a/b"),
        ("file://localhost/a/b%20c", "/a/b c"),
        ("file:///a/b#L1:5", "/a/b#L1:5"),
        ("file://elsewhere/a", "file://elsewhere/a"),
    ],
)
def test_only_a_file_of_this_machine_is_named_by_its_path(project, uri, name):
    assert text_of([link(uri)], project) == f"@{name}"
