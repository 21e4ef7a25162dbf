import itertools
import json
import time

import pytest

from generalagent.errors import ActionError
from generalagent.tools import google_search, scrape_web
from tests.support import KEY, act, make_agent, python, sent, turn
from tests.support.documents import word
from tests.support.web import pdf
from tests.tools.answers import as_json


def trickle():
    for _ in range(999):
        time.sleep(0.05)
        yield b"x"


def test_a_page_becomes_markdown_with_absolute_links(site):
    page = "<title>Prunes</title><nav>Menu</nav><style>p{}</style><h2>Séchage</h2><p>See <a href='../b?x=1'>more</a>."
    site.pages = {"/old": (302, "/docs/a", b""), "/docs/a": (200, "text/html; charset=latin-1", page.encode("latin-1"))}
    assert scrape_web(f"{site.url}/old") == f"# Prunes\n\n## Séchage\n\nSee [more]({site.url}/b?x=1)."


def test_a_pdf_is_read_by_page(site):
    site.pages["/paper"] = (200, "application/octet-stream", pdf("One", "Two"))
    assert scrape_web(f"{site.url}/paper") == "[page 1]\nOne\n\n[page 2]\nTwo"


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ((404, "text/html", b""), "404"),
        ((200, "image/png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0"), "binary"),
        ((200, "text/html", b"<script>app()</script>"), "JavaScript"),
        ((200, "text/plain", itertools.repeat(b"x" * 10**6)), "over 20 MB"),
        ((200, "text/plain", trickle()), "within 2 s"),
        ((302, "/a", b""), "redirects"),
    ],
)
def test_a_bad_page_gives_an_error_to_act_on(site, monkeypatch, page, words):
    monkeypatch.setattr("generalagent.tools.http.TIME_LIMIT", 2)
    site.pages["/a"] = page
    with pytest.raises(ActionError, match=words):
        scrape_web(f"{site.url}/a")


def test_only_web_addresses_are_fetched():
    with pytest.raises(ActionError, match="http://"):
        scrape_web("file:///etc/hostname")


def prompt():
    agent = make_agent()
    turn(agent, "ok")
    return sent(agent)


def test_scrape_web_is_offered():
    assert "scrape_web(url: str," in prompt()


def test_without_its_key_google_search_is_not_offered():
    assert "google_search" not in prompt()


class TestGoogleSearch:
    @pytest.fixture(autouse=True)
    def serper(self, site, monkeypatch):
        monkeypatch.setattr("generalagent.tools.web.SERPER_URL", f"{site.url}/search")
        monkeypatch.setenv("SERPER_API_KEY", KEY)
        hit = {"title": "Plum", "link": "https://example.org/plum", "snippet": "A fruit.", "position": 1}
        site.pages["/search"] = as_json({"answerBox": {"answer": "Prunus"}, "organic": [hit]})

    def test_runs_from_a_block_with_its_key(self, site):
        output = act(make_agent(), python("print(google_search('plum'))"))
        assert output == "Prunus\n\nPlum\nhttps://example.org/plum\nA fruit."
        assert site.seen[0].headers["X-API-KEY"] == KEY

    def test_sends_the_query_as_it_is(self, site):
        google_search('plum "genus"')
        assert json.loads(site.seen[0].body) == {"q": 'plum "genus"'}

    def test_says_when_nothing_was_found(self, site):
        site.pages["/search"] = as_json({})
        assert "Nothing was found" in google_search("x")

    def test_names_the_key_when_it_is_refused(self, site):
        site.pages["/search"] = as_json({"message": "Not enough credits", "statusCode": 400}, 400)
        with pytest.raises(ActionError, match=r"Not enough credits.*SERPER_API_KEY"):
            google_search("x")


def test_a_download_is_read_by_the_name_that_the_server_gives_it(site):
    lease = word("<w:p><w:r><w:t>No pets.</w:t></w:r></w:p>")
    named = ("Content-Disposition", 'attachment; filename="lease.docx"')
    site.pages["/get.php"] = (200, "application/octet-stream", lease, named)
    assert scrape_web(f"{site.url}/get.php?id=7") == "No pets."
