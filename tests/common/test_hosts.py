import pytest
from hypothesis import given
from hypothesis import strategies as st

from generalagent.common.hosts import Host
from generalagent.errors import SettingsError
from generalagent.settings import Settings


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("Example.ORG.", "example.org"),
        ("example.org:8080", "example.org:8080"),
        ("HTTPS://me:word@Example.org/simple/?a=b", "example.org"),
        ("example.org/simple", "example.org"),
        ("*.Example.org", "*.example.org"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("[::1]:80", "[::1]:80"),
        ("::ffff:127.0.0.1", "127.0.0.1"),
    ],
)
def test_a_host_has_one_spelling(text, spelled):
    assert Settings.load({"GENERALAGENT_ALLOW_HOSTS": text}).allow_hosts == (spelled,)


@pytest.mark.parametrize(
    "text", ["*", "a b", "a:99999", "a:0", "a.*.b", "http://", "0x7f.1", "2130706433", "a\x1b[2J", "10.0.0.0/8", "a@b"]
)
def test_a_bad_host_is_refused(text):
    with pytest.raises(SettingsError, match="must be hosts such as"):
        Settings.load({"GENERALAGENT_ALLOW_HOSTS": text})


@pytest.mark.parametrize(
    ("allowed", "asked", "covered"),
    [
        ("a.test", "a.test:443", True),
        ("a.test", "b.a.test:443", False),
        ("a.test:80", "a.test:443", False),
        ("*.a.test", "c.b.a.test:443", True),
        ("*.a.test", "evila.test:443", False),
        ("localhost:81", "127.0.0.1:81", True),
    ],
)
def test_what_an_allowance_covers(allowed, asked, covered):
    assert Host.parse(allowed).covers(Host.of_request(asked)) is covered


@given(st.text("ab1.:/[]%@*-\x1b\u202eé ", max_size=12))
def test_whatever_is_accepted_reads_back_the_same(text):
    try:
        host = Host.parse(text)
    except ValueError:
        return
    assert Host.parse(ascii(str(host))[1:-1]) == host
