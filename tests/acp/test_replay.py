import pytest

from generalagent.acp.content import closed
from tests.support import eventually, shell


def test_a_block_that_was_left_open_is_closed(thread, editor, model):
    model.say("```python run\nprint(1)", "Sorry.")
    thread.send()
    assert editor.load(thread.id).said == "```python run\nprint(1)\n```\n\nSorry."


@pytest.mark.parametrize(
    ("markdown", "added"),
    [
        ("```\na\n```", ""),
        ("```a``` is inline", ""),
        ("````\n```\n```", "\n````"),
        ("~~~\n```", "\n~~~"),
        ("```\n```sh", "\n```"),
        ("1. ```sh\n   ls", "\n   ```"),
    ],
)
def test_only_an_open_block_is_closed(markdown, added):
    assert closed(markdown) == markdown + added


def test_the_name_of_a_file_that_was_read_stays_text(thread, editor, project):
    (project / "![a](b).txt").write_bytes(b"\0\1\2")
    thread.send("/read .")
    assert r"!\[a](b).txt" in editor.load(thread.id).said


def test_a_block_that_never_began_is_no_empty_call(thread, editor, model):
    model.say(shell("ls"))
    waiting = thread.start()
    eventually(lambda: thread.questions)
    thread.cancel()
    waiting.result(60)
    assert editor.load(thread.id).said == f"{shell('ls')}\n\nThe user interrupted the turn. It did not run.\n\n"
