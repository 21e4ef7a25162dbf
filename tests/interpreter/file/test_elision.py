import pytest

from tests.support import act
from tests.support.file_blocks import edit

LINES = [f"value_{number} = compute({number})" for number in range(80)]
OTHERS = [f"other_{number} = derive({number})" for number in range(80)]
REMARKS = [
    "# everything else as before",
    "// le reste ne change pas",
    "# 其余代码保持不变",
    "<!-- wie gehabt -->",
    "/* snip */",
    "[остальное без изменений]",
    "pass  # idem",
    "...",
]


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def write(lines):
    return f"```file write a.txt\n{text(lines)}```"


@pytest.fixture(autouse=True)
def path(project):
    (project / "a.txt").write_text(text(LINES))
    return project / "a.txt"


@pytest.mark.parametrize("remark", REMARKS)
def test_a_remark_in_place_of_the_middle_is_refused(agent, remark):
    assert "placeholder for 10 lines" in act(agent, write([*LINES[:30], remark, *LINES[40:]]))


@pytest.mark.parametrize(
    "lines",
    [
        [*LINES[:2], "# everything else as before"],
        OTHERS[:2],
        [*LINES[:60], "Der Rest bleibt gleich."],
        [*LINES[:20], "KEEP", *LINES[55:]],
        [*LINES[:30], "# ... as above ...", "added = 1", *LINES[34:]],
        [*LINES[:50], "# as before", "", *OTHERS[:8]],
        [*LINES[:60], "<rest of file>"],
        [*LINES[:60], '"""Rest unchanged."""'],
    ],
    ids=["the rest", "no remark", "a sentence", "any shape", "an ellipsis", "before new code", "a tag", "a docstring"],
)
def test_a_write_that_abbreviates_is_refused(agent, path, lines):
    act(agent, write(lines))
    assert path.read_text() == text(LINES)


def test_the_refusal_says_how_to_shorten_a_file(agent):
    assert "use `file edit` on the lines that go, or `file delete` it first" in act(agent, write(LINES[:2]))


@pytest.mark.parametrize(
    "lines",
    [
        ["# A new start", *OTHERS[:60]],
        [*LINES[:30], *LINES[55:]],
        [*LINES[:30], "# Use the library.", "values = compute_all()", *LINES[50:]],
        [*LINES[:20], "values = compute_all()", *LINES[55:]],
        [*LINES, "# the rest of the file is unchanged ..."],
        [*LINES[40:], "# moved", *LINES[:40]],
        ["; ".join(LINES)],
    ],
    ids=[
        "rewritten",
        "a part removed",
        "a part simplified",
        "one call for many",
        "nothing lost",
        "reordered",
        "joined",
    ],
)
def test_an_honest_write_is_made(agent, path, lines):
    act(agent, write(lines))
    assert path.read_text() == text(lines)


def test_a_small_file_can_be_replaced(agent, path):
    path.write_text(text(LINES[:10]))
    act(agent, write(["# Simpler.", "x = 1"]))
    assert path.read_text() == "# Simpler.\nx = 1\n"


def test_a_file_that_was_deleted_first_can_be_short(agent, path):
    act(agent, "```file delete a.txt\n```", write(["x = 1"]))
    assert path.read_text() == "x = 1\n"


def test_a_replacement_that_abbreviates_is_refused(agent):
    block = edit("\n".join(LINES[:20]), f"first = 1\n# lo demás igual\n{LINES[19]}")
    assert "placeholder for 19 lines" in act(agent, block)


@pytest.mark.parametrize("replacement", ["x = 1", "# These are now in values.py."])
def test_an_edit_can_shorten_a_file(agent, path, replacement):
    act(agent, edit("\n".join(LINES[1:]), replacement))
    assert path.read_text() == text([LINES[0], replacement])


@pytest.mark.parametrize(
    "lines",
    [
        ["first = 1", "# rest unchanged"],
        [*LINES[:3], "// 其余不变"],
        ["first = 1", "# wie gehabt", LINES[4]],
    ],
    ids=["after a change", "at the end", "in the middle"],
)
def test_a_short_file_is_not_gutted(agent, path, lines):
    path.write_text(text(LINES[:5]))
    assert "placeholder" in act(agent, write(lines))


@pytest.mark.parametrize("lines", [["# Nothing here yet."], [*LINES[:4], f"# {LINES[4]}"]])
def test_a_short_file_can_be_emptied_or_lose_a_line_to_a_comment(agent, path, lines):
    path.write_text(text(LINES[:5]))
    act(agent, write(lines))
    assert path.read_text() == text(lines)
