import pytest
from hypothesis import given
from hypothesis import strategies as st

from generalagent.interpreter.file.edits import apply_group
from tests.support import act
from tests.support.file_blocks import asking, edit

line_ends = st.sampled_from(["\n", "\r\n"])
line = st.tuples(st.text("ab \t\x0c\u2028", max_size=3), line_ends).map("".join)
text_of_lines = st.lists(line, max_size=5).map("".join)


@given(text_of_lines, text_of_lines, line_ends)
def test_nothing_outside_the_match_changes(head, tail, end):
    assert apply_group(f"{head}OLD{end}{tail}", "OLD\n", "NEW\n", "\n") == f"{head}NEW{end}{tail}"


@pytest.mark.parametrize(
    ("block", "words"),
    [
        (edit("x = 1", "x = 2"), "2 times, at lines 1, 3"),
        (edit("def  total(items):", "def sum():"), "line 2; copy it exactly, with its spaces:\ndef total(items):"),
        (edit("line 5", "five")[:-3] + edit("nowhere at all", "b").partition("\n")[2], "Group 2 of 2"),
        (edit("otal(items)", "x"), "not in the file"),
        (edit("total(items):", "a\nb"), "not in the file"),
        ("```file write a.txt\na\nrest of the file unchanged\n```", "80 lines would become 2"),
        ("```file edit a.txt\n<<<<<<< SEARCH\na\n>>>>>>> REPLACE\n```", "Group 1 has no ======="),
        (edit("x = 1", "a\n=======\nb"), "2 times"),
        ("```file edit a.txt\nx = 2\n```", "<<<<<<< SEARCH"),
        (edit("line 5\nline 6\nline 7", "// ... existing code"), "placeholder"),
        ("```file write a.txt\nKEY=[masked-api-key]\n```", "key that you cannot see"),
        ("```file rename a.txt\n```", "read|write|append|edit|delete"),
    ],
)
def test_a_bad_change_is_explained_and_nobody_is_asked(project, block, words):
    text = "x = 1\ndef total(items):\nx = 1\n" + "".join(f"line {n}\n" for n in range(77))
    (project / "a.txt").write_text(text)
    agent, asked = asking()
    assert words in act(agent, block)
    assert (project / "a.txt").read_text() == text
    assert asked == []


@pytest.mark.parametrize(
    ("old", "search", "replacement", "new"),
    [
        ("Title\n=======\ntext\n", "Title\n=======\ntext", "plain", "plain\n"),
        ("Title\ntext\n", "Title", "Title\n=======", "Title\n=======\ntext\n"),
        ("Old\r\n=======\r\nx\r\n", "Old\n=======", "New\n=======", "New\r\n=======\r\nx\r\n"),
        ("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> side\n", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> side", "b", "b\n"),
        ("A\n=======\nB\n=======\n", "=======\nB", "-------\nB", "A\n-------\nB\n=======\n"),
    ],
    ids=["in the search", "in the replacement", "in both", "a merge conflict", "first"],
)
def test_the_text_of_an_edit_may_hold_the_divider(agent, project, old, search, replacement, new):
    (project / "a.txt").write_bytes(old.encode())
    act(agent, edit(search, replacement))
    assert (project / "a.txt").read_bytes() == new.encode()
