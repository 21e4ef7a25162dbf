"""After a kill, the latest commits are only in SQLite's write-ahead log. If that is lost, the resume says so."""

from pathlib import Path

import pytest

from tests.support import make_agent, sent, turn
from tests.support.saving import run_program

FILE = Path("data/.generalagent/workspace.db")
WRITE_AHEAD_LOG = FILE.with_name("workspace.db-wal")


@pytest.fixture
def killed():
    run_program("""
        turn(make_agent("data"), "Hello.")
        agent = make_agent("data")
        act(agent, shell("fruit=lost"))
        die()
    """)


def sent_on_resume():
    agent = make_agent("data")
    turn(agent, "ok")
    agent.close()
    return sent(agent)


def test_what_damage_to_it_cost_is_told(killed):
    data = WRITE_AHEAD_LOG.read_bytes()
    WRITE_AHEAD_LOG.write_bytes(data[:100] + b"x" * 11 + data[111:])
    assert "has lost its last 4 messages" in sent_on_resume()


def test_what_its_deletion_cost_is_told(killed):
    WRITE_AHEAD_LOG.unlink()
    assert "has lost its last 4 messages" in sent_on_resume()


def test_that_is_told_once_however_often_the_workspace_is_opened(killed):
    WRITE_AHEAD_LOG.unlink()
    make_agent("data").close()
    sent_on_resume()
    assert sent_on_resume().count("has lost its last") == 1


def test_nothing_is_said_if_it_is_sound(killed):
    assert "has lost" not in sent_on_resume()


def test_a_backup_put_in_the_place_of_a_closed_database_is_not_taken_for_a_loss():
    sent_on_resume()
    backup = FILE.read_bytes()
    sent_on_resume()
    FILE.write_bytes(backup)
    assert "has lost" not in sent_on_resume()
