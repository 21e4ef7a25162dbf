import pytest

from generalagent.errors import ActionError
from generalagent.tools import wikipedia_search
from tests.tools.answers import as_json


def mediawiki(request):
    query = request.query
    if "srsearch" in query:
        titles = ["Cat (disambiguation)", "Cat"] if query["srsearch"] == "Cat" else []
        hits = [{"title": title} for title in titles]
        return as_json({"query": {"searchinfo": {"suggestion": "car"}, "search": hits}})
    page = {
        "title": query["titles"],
        "fullurl": "https://en.wikipedia.org/wiki/Cat",
        "extract": "A small feline.",
        "revisions": [{"revid": 2, "parentid": 1, "*": "<li><a>Cat</a></li>"}],
    }
    if "disambiguation" in query["titles"]:
        page["pageprops"] = {"disambiguation": ""}
    return as_json({"query": {"pages": {"7": page}}})


@pytest.fixture(autouse=True)
def wikipedia(site, monkeypatch):
    monkeypatch.setattr("generalagent.tools.wikipedia.API_URL", f"{site.url}/api")
    site.pages["/api"] = mediawiki


def test_the_first_real_article_is_taken():
    assert wikipedia_search("Cat").startswith("# Cat\nhttps://en.wikipedia.org/wiki/Cat")


def test_the_articles_text_is_given():
    assert wikipedia_search("Cat").endswith("A small feline.")


def test_the_request_says_who_asks(site):
    wikipedia_search("Cat")
    assert site.seen[0].headers["User-Agent"].startswith("generalagent/")


def test_a_search_with_no_hit_says_so():
    assert "no article" in wikipedia_search("zzz")


def test_a_refusal_is_reported_even_for_a_search_that_worked_before(site):
    wikipedia_search("Cat")
    site.pages["/api"] = (429, "text/html", b"<p>Slow down")
    with pytest.raises(ActionError, match="429"):
        wikipedia_search("Cat")
