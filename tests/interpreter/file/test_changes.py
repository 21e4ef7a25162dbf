"""Blocks that are previewed together, before any has run."""

import os
import random

import pytest

from generalagent.errors import ActionError
from generalagent.interpreter.file import FileInterpreter
from tests.support.file_blocks import edit

NAMES = ["a.txt", "./a.txt", "sub/../a.txt", "link", "twin", "here/a.txt", "new/b.txt", "new/../new/b.txt"]


def random_block(chance):
    name = chance.choice(NAMES)
    old, new = chance.sample(["one", "two", "café"], 2)
    simple = [f"write {name}\n{new}\n", f"append {name}\n{new}\n", f"delete {name}\n", f"read {name}\n"]
    return chance.choice([edit(old, new, name), *(f"```file {block}```" for block in simple)])


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except ActionError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(12))
def test_a_preview_in_advance_is_the_one_given_later(project, seed):
    chance = random.Random(seed)
    (project / "a.txt").write_bytes("one\r\ntwo\r\n".encode(chance.choice(["utf-8", "utf-16"])))
    (project / "sub").mkdir()
    (project / "link").symlink_to("a.txt")
    (project / "here").symlink_to(".")
    os.link(project / "a.txt", project / "twin")
    files = FileInterpreter()
    blocks = [random_block(chance) for _ in range(8)]
    in_advance = [outcome(files.preview_after, block, blocks[:index]) for index, block in enumerate(blocks)]
    later = []
    for block in blocks:
        later.append(outcome(files.preview, block))
        outcome(files.parse, block)
    assert in_advance == later


def test_a_long_file_can_be_deleted_and_written_short_in_one_reply(project):
    (project / "a.txt").write_text("a line\n" * 80)
    diff, _ = FileInterpreter().preview_after("```file write a.txt\nx\n```", ["```file delete a.txt\n```"])
    assert diff == "--- /dev/null\n+++ a.txt\n@@ -0,0 +1 @@\n+x"


@pytest.mark.parametrize("block", ["```file write a.txt\nnew\n```", "```file delete a.txt\n```"])
def test_a_file_that_changes_after_the_previews_is_left_alone(project, block):
    (project / "a.txt").write_text("old\n")
    files = FileInterpreter()
    files.preview_after(block, [])
    files.preview_after("```file write b.txt\nb\n```", [block])
    (project / "a.txt").write_text("mine\n")
    with pytest.raises(ActionError, match="changed while"):
        files.parse(block)


@pytest.mark.parametrize("info", ["read a", "READ a", "search", "list *.py", "read \0"])
def test_reading_and_finding_only_look(info):
    assert FileInterpreter().only_looks(f"```file {info}\n```")


@pytest.mark.parametrize("info", ["write a", "append a", "edit a", "delete a", "", "rename a"])
def test_nothing_else_only_looks(info):
    assert not FileInterpreter().only_looks(f"```file {info}\n```")
