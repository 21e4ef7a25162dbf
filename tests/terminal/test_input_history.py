import pytest

from generalagent.settings import data_folder
from generalagent.terminal.editor import SavedHistory


class TestTheInputHistory:
    MESSAGES = [f"{number}\n# a line\n{'x' * 40_000}" for number in range(30)]

    @pytest.fixture
    def history(self):
        history = SavedHistory(str)
        for message in self.MESSAGES:
            history.store_string(message)
        return history

    def test_stops_growing(self, history):
        assert (data_folder() / "history").stat().st_size <= 1_000_000

    def test_keeps_the_latest_messages_whole(self, history):
        kept = list(history.load_history_strings())
        assert kept[::-1] == self.MESSAGES[-len(kept) :]

    def test_is_not_emptied_by_one_paste(self, history):
        history.store_string("x" * 2_000_000)
        assert next(iter(history.load_history_strings())) == self.MESSAGES[-1]
