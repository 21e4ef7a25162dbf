from email.utils import formatdate
from time import time

import pytest

from generalagent.errors import ActionError
from generalagent.settings import Settings
from generalagent.tools import wikipedia_search
from tests.support import act, make_agent, python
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
    monkeypatch.setattr("generalagent.tools.wikipedia._quiet_until", {})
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


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr("generalagent.tools.wikipedia.time.sleep", asked.append)
    return asked


def busy(retry_after):
    return 429, "text/html", b"<p>Slow down", ("Retry-After", retry_after)


@pytest.mark.parametrize("header", [lambda: "50", lambda: formatdate(time() + 50, usegmt=True)])
def test_it_waits_as_long_as_it_is_asked_to(site, waits, header):
    site.pages["/api"] = lambda request: busy(header()) if len(site.seen) == 1 else mediawiki(request)
    wikipedia_search("Cat")
    assert waits[0] == pytest.approx(50, abs=10)


@pytest.mark.parametrize(("header", "requests"), [("0", 3), ("soon", 1)])
def test_it_gives_up_in_the_end_and_says_what_would_help(site, header, requests):
    site.pages["/api"] = busy(header)
    with pytest.raises(ActionError, match="GENERALAGENT_CONTACT"):
        wikipedia_search("Cat")
    assert len(site.seen) == requests


def test_nothing_is_sent_during_a_long_wait(site):
    site.pages["/api"] = busy("3600")
    for _ in range(2):
        with pytest.raises(ActionError, match=r"a wait of 3\d\d\d s"):
            wikipedia_search("Cat")
    assert len(site.seen) == 1


def test_contact_details_are_sent(site, monkeypatch):
    monkeypatch.setenv("GENERALAGENT_CONTACT", "李 li@example.org")
    wikipedia_search("Cat")
    assert site.seen[0].headers["User-Agent"] == "generalagent/1 (%E6%9D%8E li@example.org)"


def test_an_agent_sends_those_of_its_own_settings(site):
    agent = make_agent(settings=Settings(contact="li@example.org"))
    act(agent, python("wikipedia_search('Cat')"))
    agent.close()
    assert "li@example.org" in site.seen[0].headers["User-Agent"]
