import json

import pytest

from tests.support.documents import notes, read, text

PICTURE = {"output_type": "display_data", "data": {"image/png": "QUJD" * 999, "text/plain": ["<Figure>"]}}


def notebook(*outputs):
    return json.dumps({"cells": [{"cell_type": "code", "source": ["a = 1\n", "a"], "outputs": outputs}]}).encode()


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ({"output_type": "stream", "text": ["one\n", "two\n"]}, "one\ntwo"),
        ({"output_type": "execute_result", "data": {"text/plain": "1"}}, "1"),
        ({"output_type": "execute_result", "data": {"text/plain": "<HTML>", "text/html": "<p>plum"}}, "plum"),
        ({"output_type": "error", "ename": "E", "evalue": "", "traceback": ["\x1b[31mKeyError\x1b[0m"]}, "KeyError"),
        (PICTURE, "[picture] <Figure>"),
    ],
)
def test_a_cell_gives_its_code_and_its_output(output, shown):
    assert text(notebook(output), ".ipynb") == f"```\na = 1\na\n```\nOutput:\n{shown}"


def test_pictures_are_named():
    assert notes(notebook(PICTURE, PICTURE), ".ipynb") == "Not read: 2 pictures."


def test_a_picture_pasted_into_markdown_is_left_out():
    data = json.dumps({"cells": [{"cell_type": "markdown", "source": "![crop](data:image/png;base64,QUJD)"}]})
    assert read(data.encode(), ".ipynb") == ("![crop](picture)", "Not read: 1 picture.")


@pytest.mark.parametrize("data", [b"<<<<<<< HEAD", b"[]", b"{}", b'{"cells": [1]}', b"[" * 100_000])
def test_other_content_is_refused(data):
    with pytest.raises(ValueError, match="is not a notebook"):
        read(data, ".ipynb")
