"""An edit never changes bytes that it did not touch."""

import random

import pytest

from generalagent import events
from generalagent.errors import ActionError
from generalagent.interpreter.file import FileInterpreter
from tests.support import act, turn
from tests.support.file_blocks import edit

# For each encoding: its BOM, and lines as some program wrote them. Most would not be written so again.
FILES = {
    "utf-8": (b"\xef\xbb\xbf", ["é".encode(), b"\xff", b"\xfe", b"\xe4\xb8", "\ufeff\u2028".encode()]),
    "utf-16-be": (b"\xfe\xff", [text.encode("utf-16-be") for text in ("é", "😀", "\u0a0a", "\u0100\u0a00")]),
    "cp1252": (b"", [b"\xe9", b"\x81", b"\x8d", b"\x85"]),
    "cp932": (b"", [b"\x87\x90", b"\x81\xe0", b"\xfa\x5c", b"\xed\x40", b"\x95\x5c"]),
    "big5": (b"", [b"\xa1\xfe", b"\xa2\x41", b"\xa4\x40"]),
    "iso2022_jp": (b"", [b"\x1b$B$3\x1b(B", b"\x1b$@$3\x1b(B", b"\x1b(Ba", b"\x1b$B$3\x1b(Ja\x1b(B"]),
    "utf-7": (b"", [b"+AOk-", b"+AGE-", b"+-"]),
}


@pytest.mark.parametrize("encoding", FILES)
def test_only_the_edited_line_changes(project, encoding):
    chance = random.Random(encoding)
    mark, samples = FILES[encoding]
    interpreter = FileInterpreter()

    def lines():
        ends = [end.encode(encoding) for end in ("\n", "\r\n")]
        return b"".join(chance.choice(samples) + chance.choice(ends) for _ in range(chance.randint(0, 6)))

    for _ in range(15):
        before = mark + lines()
        after = chance.choice(["\n", "\r\n"]).encode(encoding) + lines() + chance.choice([b"", samples[0]])
        (project / "a").write_bytes(before + "old".encode(encoding) + after)
        interpreter.parse(edit("old", "new", f"a encoding={encoding}"))
        assert (project / "a").read_bytes() == before + "new".encode(encoding) + after


@pytest.mark.parametrize(("encoding", "line"), [("utf-8", b"\xff old"), ("cp932", b"\x87\x90 old")])
def test_an_edit_beside_such_bytes_is_refused(project, encoding, line):
    (project / "a").write_bytes(line)
    with pytest.raises(ActionError, match="other bytes would change"):
        FileInterpreter().parse(edit("old", "new", f"a encoding={encoding}"))


def test_lines_that_look_alike_are_not_confused(project):
    (project / "a").write_bytes(b"top\n\xff\n\xfe\n")
    with pytest.raises(ActionError, match="other bytes would change"):
        FileInterpreter().parse(edit("top\n\ufffd", "top", "a encoding=utf-8"))


def test_a_state_that_lasts_over_a_lines_end_is_not_broken(project):
    (project / "a").write_bytes(b"\x1b$B$3\n$s\x1b(B\n")
    with pytest.raises(ActionError, match="would not read back"):
        FileInterpreter().parse(edit("こ", "new", "a encoding=iso2022_jp"))


def test_equal_lines_keep_their_own_ends(project):
    (project / "a.txt").write_bytes(b"x\r\nold\nx\n")
    FileInterpreter().parse(edit("x\nold\nx", "x\nx"))
    assert (project / "a.txt").read_bytes() == b"x\r\nx\n"


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_a_new_file_is_written_in_a_stated_encoding(project, encoding):
    FileInterpreter().parse(f"```file write a encoding={encoding}\n姓名\n```")
    assert (project / "a").read_bytes() == "姓名\n".encode(encoding)


class TestAFileThatIsNotUnicode:
    @pytest.fixture(autouse=True)
    def file(self, project):
        (project / "a.csv").write_bytes("姓名,n\n1,2\n".encode("gbk"))

    def test_has_the_guess_named_to_the_model(self, agent):
        assert "which is a guess" in act(agent, "```file read a.csv\n```")

    def test_has_the_guess_named_to_the_user(self, agent):
        seen = []
        turn(agent, "```file read a.csv\n```", "ok", events=seen)
        assert any("which is a guess" in event.text for event in seen if isinstance(event, events.Notice))

    def test_has_the_guess_named_when_it_is_changed(self, agent):
        assert "which is a guess" in act(agent, edit("1,2", "1,3", "a.csv"))

    @pytest.mark.parametrize("words", ["a.csv 1 encoding=gbk", "a.csv encoding=gbk 1", '"a.csv" encoding=GBK 1-1'])
    def test_is_read_as_stated(self, agent, words):
        assert act(agent, f"```file read {words}\n```") == "1\t姓名,n"

    def test_is_edited_as_stated_earlier(self, agent, project):
        act(agent, "```file read a.csv encoding=gbk\n```")
        act(agent, edit("1,2", "张三,2", "a.csv"))
        assert (project / "a.csv").read_bytes() == "姓名,n\n张三,2\n".encode("gbk")

    def test_is_read_as_utf8_once_it_has_been_converted(self, agent, project):
        act(agent, "```file read a.csv encoding=gbk\n```")
        (project / "a.csv").write_text("姓名")
        assert act(agent, "```file read a.csv\n```") == "1\t姓名"
