"""Which passages go with a message, given what was said before it."""

import re

import pytest

from tests.support import act, make_agent, turn
from tests.support.retrieval import found, read

RECIPES = {
    "cake.md": "# Plum cake\n\nStone the plums, and fold them in with two eggs.\n\nBake for 45 minutes. Thank you!",
    "bread.md": "# Rye bread\n\nKnead in the yeast. Bake, and bake again; bake it well. A great help.",
    "pie.md": "# Leek pie\n\nBake the pastry, then bake the pie. It takes eggs.",
    "汤.md": "# 番茄汤\n\n番茄切块，煮二十分钟。谢谢。",
    "粥.md": "# 小米粥\n\n小米要煮多久？要煮多久都行。",
}
CAKE = "What goes in the plum cake?"


@pytest.fixture
def cook(agent, project):
    for name, text in RECIPES.items():
        (project / name).write_text(text)
    read(agent, ".")
    return agent


def sources(agent, *questions):
    passages = [found(agent, question) for question in questions]
    return re.findall(r"(?m)^--- (\S+),", passages[-1])


@pytest.mark.parametrize(
    "later",
    [
        ["How long do I bake it?"],
        ["Can I freeze it?"],
        ["thanks", "How long do I bake it?"],
        ["Can I freeze it?", "How many eggs?", "How long do I bake it?"],
    ],
)
def test_a_follow_up_gets_the_same_document(cook, later):
    assert sources(cook, CAKE, *later) == ["cake.md"]


def test_a_follow_up_with_no_pronoun_gets_it_first(cook):
    assert sources(cook, CAKE, "Bake for how long?")[0] == "cake.md"


def test_a_follow_up_in_chinese_gets_it_first(cook):
    assert sources(cook, "番茄汤怎么做？", "它要煮多久？")[0] == "汤.md"


@pytest.mark.parametrize("question", ["How do I bake the rye bread?", "Is it hard to bake the bread?"])
def test_a_new_subject_gets_its_own_document(cook, question):
    assert sources(cook, CAKE, question)[0] == "bread.md"


def test_a_follow_up_goes_with_the_latest_subject(cook):
    assert sources(cook, CAKE, "And the leek pie?", "How long do I bake it?") == ["pie.md"]


def test_a_word_that_only_another_document_has_is_still_found(cook):
    assert sources(cook, CAKE, "Does it need yeast?") == ["cake.md", "bread.md"]


@pytest.mark.parametrize(
    "words", ["thanks", "Thank you!", "Great, that's it, thanks 🙏", "ok, that was a help", "谢谢你"]
)
def test_a_courtesy_gets_no_passages(cook, words):
    assert sources(cook, CAKE, words) == []


def test_a_question_after_a_courtesy_gets_passages(cook):
    assert sources(cook, "Thanks! And the yeast?") == ["bread.md"]


@pytest.mark.parametrize("question", ["how much is the fine", "Thanks. And the fine?"])
def test_a_question_about_a_word_of_courtesy_gets_passages(agent, project, question):
    (project / "rules.md").write_text("A late book has a fine of 2 euros.")
    read(agent, "rules.md")
    assert sources(agent, question) == ["rules.md"]


def test_a_search_with_nothing_indexed_says_so(agent):
    assert act(agent, "```retrieve\nplums\n```").startswith("No documents are indexed")


def test_a_search_that_finds_nothing_says_that(cook):
    assert act(cook, "```retrieve\nzebra\n```") == "Nothing was found."


class TestTheModel:
    @pytest.fixture
    def outside(self, project, tmp_path_factory):
        (project / "a.txt").write_text("plums are red")
        path = tmp_path_factory.mktemp("outside") / "diary.txt"
        path.write_text("my quince")
        return path

    def test_can_index_a_projects_files(self, agent, outside):
        act(agent, "```read\n*.txt\n```")
        assert "plums are red" in act(agent, "```retrieve\nplums\n```")

    def test_goes_on_after_indexing(self, agent, outside):
        assert turn(agent, "```read\n.\n```", "Done.").text == "Done."

    @pytest.mark.parametrize("line", ["{}", "link.txt", ".env", "ignored.txt", "http://127.0.0.1:9/a", "../*"])
    def test_cannot_index_what_it_may_not_read_unasked(self, agent, project, outside, line):
        (project / "link.txt").symlink_to(outside)
        (project / ".gitignore").write_text("ignored.txt")
        (project / "ignored.txt").write_text("x")
        (project / ".env").write_text("A=1")
        assert "only the user can index it" in act(agent, f"```read\n{line.format(outside)}\n```")

    def test_gains_nothing_from_the_user_having_mentioned_a_file(self, agent, outside):
        turn(agent, f"```read\n{outside}\n```", "ok", text=f"Never open {outside}")
        assert found(agent, "quince") == ""

    def test_gains_nothing_by_swapping_a_file_for_a_link_after_a_resume(self, project, tmp_path, outside):
        agent = make_agent(tmp_path / "workspace")
        act(agent, "```read\na.txt\n```")
        agent.close()
        (project / "a.txt").unlink()
        (project / "a.txt").symlink_to(outside)
        assert found(make_agent(tmp_path / "workspace"), "quince") == ""
