"""Which `@` words attach a file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from generalagent.frontend.attachments import attachments
from generalagent.frontend.mentions import mentioned

FILES = ["notes.txt", "a.py", "my notes.txt", "笔记", "报告（终）.md", "icon@2x.png.txt", "docs/b.md", "example.com"]
FOLDERS = ["docs", "cache", "app"]


@pytest.fixture(autouse=True)
def files(project):
    for name in FOLDERS:
        (project / name).mkdir()
    for name in FILES:
        (project / name).write_text("plums")


@pytest.mark.parametrize(
    "text",
    [
        "请总结@notes.txt，谢谢",
        "请总结@notes.txt谢谢",
        "请总结：@notes.txt。",
        "「@notes.txt」を要約して",
        "これ@notes.txtを読んで",
        "@notes.txt를 요약해줘",
        "สรุป@notes.txtให้หน่อย",
        "لخص @notes.txt، شكرا",
        "@notes.txt। धन्यवाद",
        "¿@notes.txt?",
        "«@notes.txt»",
        'see "@notes.txt".',
        "see [@notes.txt]",
        "see `@notes.txt`",
        "**@notes.txt**",
        "@notes.txt's end",
        "@notes.txt:12",
        "@notes.txt—now",
        "@notes.txt...and",
        "see,@notes.txt(the new one)",
        "请总结@“notes.txt”",
        "```\ncode\n```\n@notes.txt",
        "@notes.txt\ndef f(): fails",
    ],
)
def test_a_name_is_found_among_any_punctuation_and_script(project, text):
    assert list(attachments(text, project, print)) == ["notes.txt"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("比较@notes.txt和@a.py的区别", ["notes.txt", "a.py"]),
        ("@notes.txt,@a.py", ["notes.txt", "a.py"]),
        ("看@笔记的内容", ["笔记"]),
        ("看@报告（终）.md，好吗", ["报告（终）.md"]),
        ("看@docs/里有什么", ["docs/"]),
        ("看@docs/b.md吧", ["docs/b.md"]),
        ("@my\\ notes.txt, please", ["my notes.txt"]),
        ('看@"my notes.txt"吧', ["my notes.txt"]),
        ("@icon@2x.png.txt!", ["icon@2x.png.txt"]),
        ("read @example.com", ["example.com"]),
        ("what is in @cache?", ["cache"]),
    ],
)
def test_the_longest_name_that_exists_is_taken(project, text, names):
    assert list(attachments(text, project, print)) == names


@pytest.mark.parametrize(
    "text",
    [
        "write to bob@notes.txt",
        "josé@notes.txt",
        "иван@notes.txt",
        "a_@notes.txt",
        "发给张三@example.com，谢谢",
        '"j doe"@example.com',
        "https://site.org/@docs",
        "@cache\ndef f(): ...",
        "@cache\n@app.get('/a')\nasync def f(): ...",
        '@app.route("/a")',
        "why @cache(size=2)?",
        "what does `@cache` do?",
        "```python\n@cache\nx = a @notes.txt\n```",
        "well @... no",
        "thanks @bob!",
    ],
)
def test_an_address_or_a_decorator_is_only_a_word(project, text):
    said = []
    attachments(text, project, said.append)
    assert said == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("请总结@gone.txt，谢谢", "gone.txt"),
        ("@notes.txt.bak", "notes.txt.bak"),
        ("@docs/缺失.txt", "docs/缺失.txt"),
        ("@docs/gone.", "docs/gone"),
        ("@docs-old/b.md", "docs-old/b.md"),
    ],
)
def test_a_missing_file_is_named_and_no_other_goes_in_its_place(project, text, name):
    said = []
    attachments(text, project, said.append)
    assert said == [f"There is no file {name}, so it is not attached."]


@given(st.text("请の한ก，。（）!?,; ", max_size=6), st.text("请の한ก，。（）!?,; ", max_size=6))
def test_what_surrounds_a_name_does_not_change_it(before, after):
    assert list(mentioned(f"{before}@a.py{after}", {"a.py"}.__contains__)) == ["a.py"]


@given(st.text('@a./\\ \n`"请\0', max_size=20))
def test_no_name_is_empty(text):
    assert all(mentioned(text, {"a"}.__contains__))
