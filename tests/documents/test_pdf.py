import pytest

from generalagent.documents import from_bytes
from tests.support.web import pdf


def pages(data):
    return list(from_bytes(data, ".pdf").pieces)


def test_each_page_is_a_piece():
    assert pages(pdf("One", "", "Three")) == [(1, "One"), (2, ""), (3, "Three")]


def test_an_encrypted_file_is_refused():
    with pytest.raises(ValueError, match=r"^it is encrypted"):
        pages(pdf("x", password="p"))


def test_a_file_with_no_text_is_refused():
    with pytest.raises(ValueError, match=r"^it has no text"):
        pages(pdf(""))
