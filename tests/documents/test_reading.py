"""The choice of a reader, and the limits on what is read."""

import pytest

from generalagent.documents import from_bytes, from_file
from tests.support.documents import read, word


def test_the_suffix_chooses_the_reader_in_any_case(project):
    (project / "a.HTML").write_text("<b>plum</b>")
    assert list(from_file(project / "a.HTML").pieces) == [(1, "**plum**")]


def test_html_can_be_read_as_written(project):
    (project / "a.html").write_text("<b>plum</b>")
    assert list(from_file(project / "a.html", as_written=True).pieces) == [(1, "<b>plum</b>")]


def test_a_folder_is_refused(project):
    with pytest.raises(ValueError, match="not an ordinary file"):
        from_file(project)


@pytest.mark.parametrize(("name", "megabytes"), [("a.html", 20), ("a.pdf", 200), ("a.txt", 500)])
def test_each_kind_has_its_size_limit(project, name, megabytes):
    with open(project / name, "wb") as file:
        file.truncate(megabytes * 10**6 + 1)
    with pytest.raises(ValueError, match=f"over {megabytes} MB"):
        from_file(project / name)


@pytest.mark.parametrize("kind", ["PDF", "DOCX", "PPTX", "XLSX"])
def test_a_damaged_file_is_refused_with_its_format(kind):
    with pytest.raises(ValueError, match=f"damaged, or is not a {kind} file"):
        list(from_bytes(b"junk", f".{kind.lower()}").pieces)


@pytest.mark.parametrize(
    ("kind", "inside", "cause"),
    [
        (".docx", "", "old binary Office format"),
        (".docx", "EncryptedPackage", "it is encrypted"),
        (".xlsx", "EncryptedPackage", "it is encrypted"),
        (".doc", "", "save it as .docx"),
    ],
)
def test_a_file_in_the_old_container_is_refused(kind, inside, cause):
    with pytest.raises(ValueError, match=cause):
        read(b"\xd0\xcf\x11\xe0" + inside.encode("utf-16-le"), kind)


@pytest.mark.parametrize("kind", [".docx", ".pptx", ".xlsx", ".ods"])
def test_a_file_that_unpacks_to_too_much_is_refused(monkeypatch, kind):
    monkeypatch.setattr("generalagent.documents.office.LARGEST_UNPACKED", 1000)
    with pytest.raises(ValueError, match="unpacks to over"):
        read(word(" " * 1000), kind)


def test_a_word_file_with_too_much_text_is_refused(monkeypatch):
    monkeypatch.setattr("generalagent.documents.word.LARGEST_XML", 1000)
    with pytest.raises(ValueError, match="its text unpacks to over"):
        read(word(" " * 1000), ".docx")


def test_a_reader_that_dies_gives_an_error(monkeypatch):
    monkeypatch.setattr("generalagent.documents.conversion._START", "import os; os.kill(os.getpid(), 9)")
    with pytest.raises(ValueError, match="takes over 2 GB of memory"):
        list(from_bytes(b"junk", ".pdf").pieces)
