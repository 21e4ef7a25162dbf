import asyncio
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from generalagent.interpreter.file.edits import apply_group
from tests.support import KEY, act, make_agent, turn


def edit(search, replacement, name="a.txt"):
    return f"```file edit {name}\n<<<<<<< SEARCH\n{search}\n=======\n{replacement}\n>>>>>>> REPLACE\n```"


def asking(answer=True):
    asked = []
    return make_agent(approve=lambda action: asked.append(action) or answer), asked


def test_write_append_read_and_delete(agent, project):
    act(agent, "```file write new dir/my file.txt\none\ntwo\n```", "```file append new dir/my file.txt\nthree\n```")
    assert (project / "new dir/my file.txt").read_text() == "one\ntwo\nthree\n"
    assert act(agent, "```file read new dir/my file.txt 2-3\n```") == "2\ttwo\n3\tthree"
    assert "1-3" in act(agent, "```file read new dir/my file.txt 7-9\n```")
    act(agent, "```file delete new dir/my file.txt\n```")
    assert list((project / "new dir").iterdir()) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_leaves_every_other_byte(agent, project, encoding, newline):
    text = "Le café est très bon.\nold line\nÇa coûte 5 € à Noël".replace("\n", newline)
    (project / "a.txt").write_bytes(text.encode(encoding))
    assert act(agent, "```file read a.txt\n```").startswith("1\tLe café est très bon.\n2\told line\n3\tÇa coûte 5 €")
    act(agent, edit("old line", "première\nsecond"))
    assert (project / "a.txt").read_bytes() == text.replace("old line", f"première{newline}second").encode(encoding)


line = st.tuples(st.text("ab \t\x0c\u2028", max_size=3), st.sampled_from(["\n", "\r\n"])).map("".join)


@given(st.lists(line, max_size=5), st.lists(line, max_size=5), st.sampled_from(["\n", "\r\n"]))
def test_nothing_outside_the_match_changes(before, after, end):
    head, tail = "".join(before), "".join(after)
    assert apply_group(f"{head}OLD{end}{tail}", "OLD\n", "NEW\n", "\n") == f"{head}NEW{end}{tail}"


def test_an_edit_keeps_links_mode_and_attributes(agent, project):
    (project / "real").write_text("old\n")
    (project / "real").chmod(0o751)
    (project / "a.txt").symlink_to("real")
    act(agent, edit("old", "new"))
    os.link(project / "real", project / "twin")
    act(agent, edit("new", "newer"))
    assert (project / "a.txt").is_symlink() and (project / "twin").read_text() == "newer\n"
    assert (project / "real").stat().st_mode & 0o777 == 0o751


@pytest.mark.parametrize(
    ("block", "words"),
    [
        (edit("x = 1", "x = 2"), "2 times, at lines 1, 3"),
        (edit("def  total(items):", "def sum():"), "line 2; copy it exactly, with its spaces:\ndef total(items):"),
        (edit("line 5", "five")[:-3] + edit("nowhere at all", "b").partition("\n")[2], "Group 2 of 2"),
        (edit("otal(items)", "x"), "not in the file"),
        (edit("total(items):", "a\nb"), "not in the file"),
        ("```file write a.txt\na\n# ... (lines 5-80 unchanged)\n```", "placeholder"),
        ("```file write a.txt\na\nrest of the file unchanged\n```", "placeholder"),
        ("```file edit a.txt\nx = 2\n```", "<<<<<<< SEARCH"),
        ("```file write a.txt\na\nb\nc\nd\n# ... rest of the file unchanged ...\n```", "placeholder"),
        (edit("line 5\nline 6\nline 7", "// existing code here"), "placeholder"),
        ("```file write a.txt\nKEY=[masked-api-key]\n```", "key that you cannot see"),
        ("```file rename a.txt\n```", "read|write|append|edit|delete"),
    ],
)
def test_a_bad_change_is_explained_and_nobody_is_asked(project, block, words):
    text = "x = 1\ndef total(items):\nx = 1\n" + "".join(f"line {n}\n" for n in range(77))
    (project / "a.txt").write_text(text)
    agent, asked = asking()
    assert words in act(agent, block)
    assert (project / "a.txt").read_text() == text and not asked


def test_a_file_with_fences_is_written_whole_or_not_at_all(agent, project):
    content = "# Use\n```sh\nmake\n```\nThe end.\n"
    act(agent, f"```file write a.md\n{content}```\nWritten!")
    assert (project / "a.md").read_text() == content
    turn(agent, "```file write b.md\nRun:\n```\nmake\n```\n```", "Sorry.")
    assert not (project / "b.md").exists() and "longer fence" in agent.model.requests[-1].messages[-1].text


def test_the_diff_is_what_is_approved(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (project / "a.txt").write_text(f"{KEY}\nold\n")
    agent, asked = asking(False)
    turn(agent, edit("old", "new"), "ok")
    assert asked[0].language == "diff" and " [masked-api-key]\n-old\n+new\n! It holds" in asked[0].preview
    agent = make_agent(approve=lambda action: (project / "a.txt").write_text("mine"))
    assert "changed while" in act(agent, "```file write a.txt\ntheirs\n```")
    assert (project / "a.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "asks"),
    [("src/a.py", False), ("tokenizer.py", False), ("keyboard.md", False)]
    + [
        (name, True)
        for name in (".env", ".ssh/config", "id_rsa", "prod.pem", "aws_credentials.csv", "secrets/a", "api_key.txt")
    ]
    + [(name, True) for name in ("serviceAccountKey.json", "mysecrets.txt", "prod.env.bak", "token.pickle")]
    + [(name, False) for name in ("auth/login.md", "password-reset.md", "shadow-dom.md")]
    + [(name, True) for name in ("a.log", "src/local/a", "excluded", "../outside", "link", "src/../../outside")],
)
def test_only_ordinary_files_are_read_unasked(project, name, asks):
    subprocess.run("git init -q; mkdir src; echo '*.log' > .gitignore; echo local/ > src/.gitignore", shell=True)
    (project / ".git/info").mkdir(exist_ok=True)
    (project / ".git/info/exclude").write_text("excluded\n")
    (project / "link").symlink_to("../outside")
    (project / name).parent.mkdir(exist_ok=True)
    (project / name).write_text("content")
    agent, asked = asking()
    assert act(agent, f"```file read {name}\n```") == "1\tcontent"
    assert bool(asked) == asks


def test_nothing_is_read_unasked_in_the_home_folder(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    (project / "diary").write_text("content")
    agent, asked = asking(False)
    turn(agent, "```file read diary\n```", edit("contents", "x", "diary"), "ok")
    assert len(asked) == 2 and "content" not in agent.model.requests[-1].messages[-1].text


def test_reads_are_bounded_and_bad_files_are_named(agent, project):
    (project / "long").write_text("line\n" * 5000)
    (project / "binary").write_bytes(b"\x7fELF\0\0\1\2" * 99)
    os.mkfifo(project / "pipe")
    assert act(agent, "```file read long\n```").endswith("file read long 501-5000]")
    for name, cause in {"binary": "binary", "pipe": "ordinary", "none": "No such file", ".": "folder"}.items():
        assert cause in act(agent, f"```file read {name}\n```")


def test_undo_covers_a_file_block_wherever_the_file_is(agent, project):
    (project / ".gitignore").write_text("build/\n")
    (project / "build").mkdir()
    (project / "build/a").write_text("old\n")
    act(agent, edit("old", "new", "build/a"), "```file write ../elsewhere\nnew\n```")
    asyncio.run(agent.undo())
    assert (project / "build/a").read_text() == "old\n" and not (project.parent / "elsewhere").exists()


def test_always_for_a_read_allows_no_change(project):
    (project / ".hidden").write_text("a")
    agent, asked = asking("a")
    act(agent, *["```file read .hidden\n```"] * 2, "```file delete .hidden\n```")
    assert [action.scope for action in asked] == ["file read", ""]


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("Total: £50".encode("cp1252"), "Total: £50"),
        ("Zürich café".encode() + b" \xff", "Zürich café \ufffd"),
        ("北京是中国的首都，人口很多。".encode("gbk"), "北京是中国的首都，人口很多。"),
        ("Москва — столица России и большой город".encode("cp1251"), "Москва — столица России и большой город"),
    ],
)
def test_encodings(agent, project, data, text):
    (project / "a").write_bytes(data)
    assert act(agent, "```file read a\n```").split("\n")[0] == f"1\t{text}"
