import os

import pytest

from tests.support import act
from tests.support.file_blocks import edit


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
class TestAFileInAnyEncoding:
    @pytest.fixture
    def text(self, project, encoding, newline):
        text = "Le café est très bon.\nold line\nÇa coûte 5 € à Noël".replace("\n", newline)
        (project / "a.txt").write_bytes(text.encode(encoding))
        return text

    def test_is_read_as_text(self, agent, text):
        shown = act(agent, "```file read a.txt\n```")
        assert shown.startswith("1\tLe café est très bon.\n2\told line\n3\tÇa coûte 5 €")

    def test_is_searched_line_by_line(self, agent, text):
        assert "2:" in act(agent, "```file search\n^old line$\n```")

    def test_keeps_every_byte_outside_an_edit(self, agent, project, text, encoding, newline):
        act(agent, edit("old line", "première\nsecond"))
        expected = text.replace("old line", f"première{newline}second")
        assert (project / "a.txt").read_bytes() == expected.encode(encoding)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("Total: £50".encode("cp1252"), "Total: £50"),
        ("北京是中国的首都，人口很多。".encode("gbk"), "北京是中国的首都，人口很多。"),
        ("Москва — столица России и большой город".encode("cp1251"), "Москва — столица России и большой город"),
    ],
)
def test_an_encoding_with_no_bom_is_detected(agent, project, data, text):
    (project / "a").write_bytes(data)
    assert act(agent, "```file read a\n```").split("\n")[0] == f"1\t{text}"


class TestAnEditThroughASymlink:
    @pytest.fixture
    def real(self, project):
        real = project / "real"
        real.write_text("old\n")
        real.chmod(0o751)
        (project / "a.txt").symlink_to("real")
        return real

    @pytest.mark.parametrize("hard_linked", [False, True])
    def test_keeps_the_symlink(self, agent, project, real, hard_linked):
        if hard_linked:
            os.link(real, project / "twin")
        act(agent, edit("old", "new"))
        assert (project / "a.txt").is_symlink()
        assert real.read_text() == "new\n"

    @pytest.mark.parametrize("hard_linked", [False, True])
    def test_keeps_the_mode(self, agent, project, real, hard_linked):
        if hard_linked:
            os.link(real, project / "twin")
        act(agent, edit("old", "new"))
        assert real.stat().st_mode & 0o777 == 0o751

    def test_reaches_other_hard_links(self, agent, project, real):
        os.link(real, project / "twin")
        act(agent, edit("old", "new"))
        assert (project / "twin").read_text() == "new\n"
