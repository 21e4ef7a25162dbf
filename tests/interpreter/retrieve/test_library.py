import asyncio

import pytest

from tests.support import KEY, make_agent, stored_bytes
from tests.support.retrieval import found, read


class TestFilesThatChangedBeforeAResume:
    @pytest.fixture
    def resumed(self, agent, reopen, project, monkeypatch):
        (project / "a").write_text("plums are red")
        (project / "b").write_text("pears are green")
        read(agent, ".")
        (project / "a").write_text(f"plums are blue {KEY}")
        (project / "b").unlink()
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        return reopen(agent)

    def test_a_changed_file_is_read_again(self, resumed):
        passages = found(resumed, "plums")
        assert "blue" in passages
        assert "red" not in passages

    def test_a_deleted_file_is_dropped(self, resumed):
        assert "green" not in found(resumed, "pears")

    def test_a_key_in_a_file_is_not_stored(self, resumed):
        found(resumed, "plums")
        assert KEY.encode() not in stored_bytes(resumed.workspace.directory)

    def test_a_fork_has_the_documents(self, resumed, tmp_path):
        found(resumed, "plums")
        fork = make_agent(asyncio.run(resumed.fork(tmp_path / "fork")))
        assert "blue" in found(fork, "plums")

    def test_undoing_the_read_block_forgets_the_documents(self, resumed):
        found(resumed, "plums")
        asyncio.run(resumed.undo())
        asyncio.run(resumed.undo())
        assert found(resumed, "plums") == ""


class TestAPageThatCannotBeFetchedAgain:
    @pytest.fixture
    def report(self, agent, site):
        site.pages["/a"] = (200, "text/plain", b"plums are red")
        read(agent, f"{site.url}/a")
        site.pages.clear()
        return read(agent, f"{site.url}/a")

    def test_is_reported(self, report):
        assert "404" in report

    def test_keeps_its_copy(self, agent, report):
        assert "red" in found(agent, "plums")


class TestWithEmbeddings:
    @pytest.fixture(autouse=True)
    def asked(self, server, project, monkeypatch):
        def embed(text):
            is_about_cars = "automobile" in text or "car" in text
            return [1.0 if is_about_cars else 0.0, 0.1]

        monkeypatch.setenv("EMBEDDING_MODEL", "embedder")
        server.embed = embed
        server.default = "ok"
        for number in range(9):
            (project / str(number)).write_text(f"filler {number}")
        (project / "meaning").write_text("The automobile is in the barn.")
        (project / "words").write_text("The tractor is in the yard.")
        agent = make_agent(model=None)
        asyncio.run(agent.run("```read\n.\n```", None))
        asyncio.run(agent.run("Where are the car and the tractor?", None))

    def test_passages_are_found_both_by_meaning_and_by_words(self, server):
        assert "barn" in server.last
        assert "yard" in server.last

    def test_each_passage_is_embedded_once(self, server):
        batches = [len(request["input"]) for request in server.requests if "input" in request]
        assert batches == [11, 1]
