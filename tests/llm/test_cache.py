from pathlib import Path
from types import SimpleNamespace

import pytest

from generalagent.llm.cache import Cache
from tests.support import command


class TestAFullCache:
    @pytest.fixture
    def cache(self, tmp_path, monkeypatch):
        monkeypatch.setattr("generalagent.llm.cache._LARGEST", 200_000)
        cache = Cache(tmp_path / "cache.db")
        for number in range(50):
            cache.put((number, "x" * 10_000))
        return cache

    def test_stops_growing(self, cache):
        assert cache.path.stat().st_size < 220_000

    def test_drops_the_oldest(self, cache):
        assert cache.get(0, 49) == [None, "x" * 10_000]


@pytest.mark.xdist_group("llm-cache-setting")
class TestACommandRunTwiceWithTheCacheOn:
    @pytest.fixture(scope="class")
    @classmethod
    def runs(cls, own_server):
        runs = SimpleNamespace(answers=[], requests_so_far=[])
        with own_server() as server:
            Path("a").write_text("plums")
            server.default = "Red."
            env = {"LLM_CACHE": "yes", "LLM_CACHE_PATH": str(Path("../cache.db").resolve()), "EMBEDDING_MODEL": "e"}
            for _ in range(2):
                runs.answers.append(command("```read\na\n```\nWhat colour?", env=env).stdout)
                runs.requests_so_far.append(len(server.requests))
        return runs

    def test_answers_alike(self, runs):
        assert runs.answers == ["Red.\n", "Red.\n"]

    def test_asks_for_the_reply_and_the_embeddings_only_once(self, runs):
        assert runs.requests_so_far == [3, 3]
