import itertools
import json
import time

import pytest

from generalagent.errors import ActionError
from generalagent.tools import google_search, scrape_web, wikipedia_search
from tests.support import KEY, act, make_agent, python, sent, turn
from tests.support.web import pdf


def as_json(value, status=200):
    return status, "application/json", json.dumps(value).encode()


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
        ((200, "text/plain", (time.sleep(0.05) or b"x" for _ in range(999))), "within 2 s"),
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


def test_google_search_is_offered_with_its_key_and_runs_from_a_block(site, monkeypatch):
    monkeypatch.setattr("generalagent.tools.web.SERPER_URL", f"{site.url}/search")
    turn(agent := make_agent(), "ok")
    assert "google_search" not in sent(agent) and "scrape_web(url: str)" in sent(agent)
    monkeypatch.setenv("SERPER_API_KEY", KEY)
    hit = {"title": "Plum", "link": "https://example.org/plum", "snippet": "A fruit.", "position": 1}
    site.pages["/search"] = as_json({"answerBox": {"answer": "Prunus"}, "organic": [hit]})
    assert act(make_agent(), python("print(google_search('plum \"genus\"'))")) == (
        "Prunus\n\nPlum\nhttps://example.org/plum\nA fruit."
    )
    assert (site.seen[0].headers["X-API-KEY"], json.loads(site.seen[0].body)) == (KEY, {"q": 'plum "genus"'})
    site.pages["/search"] = as_json({})
    assert "Nothing was found" in google_search("x")
    site.pages["/search"] = as_json({"message": "Not enough credits", "statusCode": 400}, 400)
    with pytest.raises(ActionError, match=r"Not enough credits.*SERPER_API_KEY"):
        google_search("x")


def mediawiki(request):
    query = request.query
    if "srsearch" in query:
        titles = {"Cat": ["Cat (disambiguation)", "Cat"]}.get(query["srsearch"], [])
        return as_json({"query": {"searchinfo": {"suggestion": "car"}, "search": [{"title": t} for t in titles]}})
    page = {"title": query["titles"], "fullurl": "https://en.wikipedia.org/wiki/Cat", "extract": "A small feline."}
    page["revisions"] = [{"revid": 2, "parentid": 1, "*": "<li><a>Cat</a></li>"}]
    if "disambiguation" in query["titles"]:
        page["pageprops"] = {"disambiguation": ""}
    return as_json({"query": {"pages": {"7": page}}})


def test_wikipedia_takes_the_first_real_article(site, monkeypatch):
    monkeypatch.setattr("generalagent.tools.wikipedia.API_URL", f"{site.url}/api")
    site.pages["/api"] = mediawiki
    article = wikipedia_search("Cat")
    assert article.startswith("# Cat\nhttps://en.wikipedia.org/wiki/Cat") and article.endswith("A small feline.")
    assert site.seen[0].headers["User-Agent"].startswith("generalagent/")
    assert "no article" in wikipedia_search("zzz")
    site.pages["/api"] = (429, "text/html", b"<p>Slow down")
    with pytest.raises(ActionError, match="429"):
        wikipedia_search("Cat")
