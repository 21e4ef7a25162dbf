import pytest

from generalagent.common.encoding import decode
from generalagent.common.fileio import read_text
from generalagent.settings import read_env_file

CHINESE = "北京是中国的首都，人口很多。"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_needs_no_note(encoding):
    assert decode(CHINESE.encode(encoding)).notes == []


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CHINESE, "gbk"),
        ("Price: £5", "cp1252"),
        ("こんにちは、世界", "iso2022_jp"),
        ("Ça coûte 5 € à Noël", "cp1252"),
    ],
    ids=["gbk", "short", "seven bits", "western"],
)
def test_anything_else_is_guessed(text, encoding):
    assert decode(text.encode(encoding)).text == text


def test_a_guess_is_named():
    assert "read as gb18030, which is a guess" in decode(CHINESE.encode("gbk")).notes[0]


@pytest.mark.parametrize("encoding", ["GBK", "utf-16-be", "cp949"])
def test_a_stated_encoding_is_used(encoding):
    assert decode("姓名".encode(encoding), encoding).text == "姓名"


def test_bytes_that_do_not_fit_a_stated_encoding_are_named():
    assert decode(b"caf\xff", "utf-8").notes == ["Some bytes are not valid utf-8, and are shown as \ufffd."]


@pytest.mark.parametrize("name", ["klingon", "zlib", "rot13", "punycode", "a\0"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(ValueError, match="there is no encoding"):
        decode(b"a", name)


@pytest.mark.parametrize(("actual", "declared"), [("cp1252", "latin1"), ("utf-8", "latin1"), ("cp1252", "utf-8")])
def test_a_label_is_read_as_it_was_meant(actual, declared):
    assert decode("it’s “très” bon".encode(actual), declared=declared).text == "it’s “très” bon"


def test_the_guess_for_a_prompt_or_a_task_file_is_named_once(project, caplog):
    (project / "role.txt").write_bytes(CHINESE.encode("gbk"))
    read_text(project / "role.txt")
    read_text(project / "role.txt")
    assert caplog.text.count("role.txt: It is not valid UTF-8, and was read as gb18030") == 1


def test_the_guess_for_an_env_file_is_named(project, caplog):
    (project / "a.env").write_bytes(f"CITY={CHINESE}".encode("gbk"))
    read_env_file(project / "a.env")
    assert "a.env: It is not valid UTF-8" in caplog.text


def test_the_detector_logs_no_warning_of_its_own(caplog):
    decode("Привет мир, это текст. ".encode() * 50 + b"\xd0")
    assert caplog.records == []
