import asyncio
import os
import subprocess

import psutil
import pytest

from generalagent.common.finder.matching import Matcher
from generalagent.common.ignore import is_ordinary
from generalagent.interpreter.file import FileInterpreter
from generalagent.settings import Settings
from tests.support import KEY, act, make_agent, turn
from tests.support.file_blocks import asking


def make(project, files):
    for name, content in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def search(regex, path=""):
    return f"```file search {path}\n{regex}\n```"


def listed(agent, glob=""):
    lines = act(agent, f"```file list {glob}\n```").splitlines()
    return [line.partition("\t")[0] for line in lines if "\t" in line]


def finders():
    return [child for child in psutil.Process().children() if "finder.main" in str(child.as_dict(["cmdline"]))]


def test_a_search_gives_lines_with_their_places(agent, project):
    make(project, {"a.py": "x\ndef one():\n", "src/b.py": "def two():"})
    assert act(agent, search(r"^def \w+")) == "a.py:2:def one():\nsrc/b.py:1:def two():"


@pytest.mark.parametrize("path", ["src", "src/b.py", "src/*.py", "b.*"])
def test_a_path_or_a_glob_narrows_a_search(agent, project, path):
    make(project, {"a.py": "hit", "src/b.py": "hit"})
    assert act(agent, search("hit", path)) == "src/b.py:1:hit"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_every_encoding_gives_the_same_lines(agent, project, encoding):
    make(project, {"a.txt": "café\r\nthe end of the menu\r\ncafé\r\n".encode(encoding)})
    assert act(agent, search("^café$")).splitlines()[:2] == ["a.txt:1:café", "a.txt:3:café"]


class TestAFileThatIsNotUnicode:
    @pytest.fixture(autouse=True)
    def files(self, project):
        make(project, {"a.txt": "Ёж,n".encode("cp866"), "b.txt": "Ёж"})

    def test_its_guess_is_named_even_if_nothing_matches(self, agent):
        assert "read by a guess: a.txt as " in act(agent, search("quince"))

    @pytest.mark.parametrize("path", ["", "*.txt "])
    def test_a_stated_encoding_spares_the_unicode_files(self, agent, path):
        assert act(agent, search("Ёж", f"{path}encoding=cp866")) == "a.txt:1:Ёж,n\nb.txt:1:Ёж"

    def test_an_encoding_stated_earlier_counts(self, agent):
        act(agent, "```file read a.txt encoding=cp866\n```")
        assert act(agent, search("Ёж,")) == "a.txt:1:Ёж,n"


@pytest.mark.parametrize(
    ("regex", "numbers"), [(r"\Ab", [3]), (r"a\Z", [1]), (r"a(?!\s)", [1]), (r"a\s+b", []), ("^$", [2])]
)
def test_each_line_is_searched_by_itself(regex, numbers):
    assert [number for number, _ in Matcher(regex).lines("a\n\nb\n")] == numbers


def test_what_cannot_be_searched_is_counted(agent, project):
    make(project, {"program": b"hit\0", "huge": "hit"})
    os.truncate(project / "huge", 50_000_001)
    os.mkfifo(project / "pipe")
    assert act(agent, search("hit")).endswith("[Skipped: 1 binary; 1 over 50 MB; 1 links or special files.]")


@pytest.mark.parametrize(
    ("block", "words"),
    [
        (search("f("), "not a valid Python regex: missing )"),
        (search("a{99999999999999999999}"), "not a valid Python regex"),
        (search("[[:alpha:]]"), "no classes like"),
        (search(""), "one regex"),
        (search("a", "nowhere"), "No such file"),
        ("```file list [z-a]\n```", "glob is not valid"),
    ],
)
def test_a_bad_request_is_explained(agent, project, block, words):
    make(project, {"a.txt": "a"})
    assert words in act(agent, block)


class TestManyMatches:
    @pytest.fixture
    def result(self, agent, project):
        make(project, {"a.txt": "hit\n" * 5000, "z.txt": "hit\n"})
        return act(agent, search("hit"))

    def test_what_is_left_out_is_counted(self, result):
        assert "[4,980 of 5,001 matching lines in 2 files left out. Most are in: a.txt (5,000). Narrow" in result

    def test_one_file_does_not_crowd_out_another(self, result):
        assert "z.txt:1:hit" in result


def test_a_long_line_is_cut_round_its_match(agent, project):
    make(project, {"a.js": "x" * 9000 + "hit" + "y" * 9000})
    assert act(agent, search("hit")) == f"a.js:1:…{'x' * 80}hit{'y' * 157}…"


def test_cutting_a_line_leaves_no_part_of_a_key(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    make(project, {"a.txt": "hit" + "x" * 225 + KEY})
    assert KEY[:12] not in act(make_agent(), search("hit"))


class TestARunawayRegex:
    @pytest.fixture(autouse=True)
    def text(self, project):
        make(project, {"a.txt": "a" * 80 + "!"})

    def test_is_stopped_by_the_time_limit(self):
        assert (
            turn(make_agent(settings=Settings(timeout=0.5)), search("(a+)+$"), "ok").used_tools[0].status == "timeout"
        )

    def test_ends_when_it_is_interrupted(self):
        files = FileInterpreter()
        with pytest.raises(TimeoutError):
            asyncio.run(asyncio.wait_for(files.parse(search("(a+)+$")), 0.5))
        assert finders() == []


def test_a_list_gives_names_and_sizes(agent, project):
    make(project, {"a.txt": "x", "src/b.py": "x" * 1200})
    assert act(agent, "```file list\n```") == "a.txt\t1 byte\nsrc/b.py\t1,200 bytes"


@pytest.mark.parametrize(
    ("glob", "names"),
    [
        ("*.py", ["a.py", "src/b.py", "src/deep/c.py"]),
        ("./*.py", ["a.py"]),
        ("src/**/*.py", ["src/b.py", "src/deep/c.py"]),
        ("src/*.{py,js}", ["src/b.py", "src/d.js"]),
        ("[!ab].py", ["src/deep/c.py"]),
        ("[id]", ["[id]/e.ts"]),
    ],
)
def test_a_glob_picks_files(agent, project, glob, names):
    make(project, dict.fromkeys(["a.py", "src/b.py", "src/deep/c.py", "src/d.js", "[id]/e.ts"], ""))
    assert listed(agent, glob) == names


def test_a_long_list_says_where_the_rest_is(agent, project):
    make(project, {"z.txt": "", **{f"data/{number}": "" for number in range(300)}})
    assert "[101 of 301 files left out, the deepest first. Most are in: data/ (300)." in act(agent, "```file list\n```")


class TestInARepository:
    ORDINARY = ("a.py", "inside", "keep.log", "src/b.py", "src/build")
    WITHHELD = (".env", ".hid/a", "id_rsa", "secrets/a", "a.log", "build/a", "src/local/a", "a.pyc", "odd #", "out/a")

    @pytest.fixture(autouse=True)
    def repository(self, project):
        subprocess.run(["git", "init", "-q"], check=True)
        make(project, dict.fromkeys({*self.ORDINARY, *self.WITHHELD, "../outside/a"} - {"inside"}, "hit"))
        rules = {
            ".gitignore": "*.log \r\n!keep.log\nbuild/\n*.py[cod]\nout/**\n",
            "src/.gitignore": "/local\nodd\\ \\#",
        }
        make(project, {**rules, ".git/info/exclude": "odd\\ \\#"})
        links = {"inside": "a.py", "away": "../outside/a", "far": "../outside", "env": ".env", "log": "a.log"}
        for name, target in links.items():
            (project / name).symlink_to(target)

    def test_only_ordinary_files_are_searched(self, agent):
        lines = act(agent, search("hit")).splitlines()
        assert lines[:-1] == [f"{name}:1:hit" for name in self.ORDINARY]

    def test_the_files_listed_are_those_that_may_be_read(self, agent, project):
        readable = [path for path in sorted(project.rglob("*")) if path.is_file() and is_ordinary(path, project)]
        assert [project / name for name in listed(agent)] == readable

    @pytest.mark.parametrize("path", ["", "src", "a.py", "**/*"])
    def test_within_bounds_nobody_is_asked(self, path):
        assert not FileInterpreter().asks(search("hit", path))

    @pytest.mark.parametrize("verb", ["search", "list"])
    @pytest.mark.parametrize("path", [".env", "secrets", "build", "build/*", "far", "away", "..", "../*/a", "~"])
    def test_any_other_path_asks(self, verb, path):
        assert FileInterpreter().asks(f"```file {verb} {path}\nhit\n```")

    def test_an_ignored_folder_is_searched_once_that_is_approved(self):
        agent, _ = asking()
        assert act(agent, search("hit", "build")) == "build/a:1:hit"


def test_a_project_that_its_repository_ignores_is_not_searched(agent, project):
    make(project, {"../.git/HEAD": "", "../.gitignore": f"{project.name}/\n", "a.txt": "hit"})
    assert act(agent, search("hit")).startswith("No matches")
