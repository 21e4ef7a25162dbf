"""The choice of a reader, and the limits on what is read."""

import pytest

from generalagent.documents import from_bytes, from_file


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


@pytest.mark.parametrize("kind", ["PDF", "DOCX", "PPTX"])
def test_a_damaged_file_is_refused_with_its_format(kind):
    with pytest.raises(ValueError, match=f"damaged, or is not a {kind} file"):
        list(from_bytes(b"junk", f".{kind.lower()}").pieces)


def test_a_librarys_error_with_no_text_is_named_by_its_class(monkeypatch):
    def fail(file):
        raise AssertionError

    monkeypatch.setattr("pypdf.PdfReader", fail)
    with pytest.raises(ValueError, match=r"\(AssertionError\)"):
        list(from_bytes(b"junk", ".pdf").pieces)
