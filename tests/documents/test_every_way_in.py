"""`@`, `file read`, `read` and `scrape_web` share their readers, and pass on what those could not read."""

import json

import pytest

from generalagent.frontend.attachments import attachments
from generalagent.tools.web import scrape_web
from tests.support import act
from tests.support.documents import SCAN, at, drawn_pdf, word, workbook
from tests.support.retrieval import found, read
from tests.support.web import WebServer

NOTEBOOK = {"cells": [{"cell_type": "markdown", "source": "quince", "attachments": {"a.png": {}}}]}
# Each has the word "quince", and something to be named.
FILES = {
    "a.pdf": (lambda: drawn_pdf(at(20, 100, "quince"), SCAN), "page 2, which may be scanned"),
    "a.docx": (lambda: word("<w:p><w:ins><w:r><w:t>quince</w:t></w:r></w:ins></w:p>"), "tracked changes"),
    "a.xlsx": (lambda: workbook(lambda book, sheet: sheet.write_row(0, 0, ["quince", "=1+2"])), "1 formula"),
    "a.ipynb": (lambda: json.dumps(NOTEBOOK).encode(), "1 picture"),
    "a.csv": (lambda: "姓名,n\nquince,2".encode("gbk"), "which is a guess"),
}


@pytest.fixture(params=["@", "file read", "read", "scrape_web"])
def show(request, agent, project):
    """A function that gives all that the model gets of a file."""

    def show(name, data, encoding=None):
        (project / name).write_bytes(data)
        words = f"{name} encoding={encoding}" if encoding else name
        if request.param == "@":
            return attachments(f"Sum up @{words}.", project, print)[name]
        if request.param == "file read":
            return act(agent, f"```file read {words}\n```")
        if request.param == "read":
            return read(agent, words) + found(agent, "quince")
        with WebServer() as site:
            site.pages[f"/{name}"] = (200, "application/octet-stream", data)
            return scrape_web(f"{site.url}/{name}", encoding)

    return show


@pytest.mark.parametrize("name", FILES)
def test_the_text_comes_with_what_was_not_read(show, name):
    make, note = FILES[name]
    shown = show(name, make())
    assert "quince" in shown
    assert note in shown


def test_an_encoding_can_be_stated(show):
    assert "Ёж,n" in show("a.csv", "Ёж,n\nquince,2".encode("cp866"), "cp866")


def test_the_user_hears_what_an_attachment_lacks(project):
    said = []
    (project / "a.pdf").write_bytes(drawn_pdf(at(20, 100, "quince"), SCAN))
    attachments("@a.pdf", project, said.append)
    assert said == ["Attached a.pdf. No text was found on page 2, which may be scanned or blank."]


def test_a_notebook_can_be_read_as_json(agent, project):
    (project / "a.ipynb").write_text(json.dumps(NOTEBOOK))
    assert act(agent, "```file read a.ipynb 1-5 raw\n```") == f"1\t{json.dumps(NOTEBOOK)}"


def test_a_late_passage_of_a_sheet_has_its_name_and_its_header(agent, project):
    def fill(book, sheet):
        sheet.write_column("A1", ["fruit", *["apple"] * 400, "quince"])

    (project / "a.xlsx").write_bytes(workbook(fill))
    read(agent, "a.xlsx")
    assert "a.xlsx, sheet 1 (Sales)\n| fruit |\n| apple |" in found(agent, "quince")


def test_a_gap_in_a_file_that_has_changed_is_told(agent, project):
    (project / "a.txt").write_text("quince")
    read(agent, "a.txt")
    (project / "a.txt").write_bytes("quince très mûr".encode("cp1252"))
    found(agent, "quince")
    assert "which is a guess" in "".join(message.text for message in agent.model.requests[-1].messages)
