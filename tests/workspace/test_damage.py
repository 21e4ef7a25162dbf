"""A damaged database: the rest opens, the gap is named, and the damaged file is kept."""

import asyncio
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from generalagent.errors import WorkspaceError
from generalagent.testing import tool_call
from tests.support import act, command, make_agent, python, sent, shell, turn
from tests.support.released import unpack
from tests.support.saving import warnings_in

FILE = Path("data/.generalagent/workspace.db")
PAGE = 4096
ZEROS = bytes(11)


def weigh(fruit: str) -> str:
    return f"The {fruit} is heavy, said the scales."


def opened(**options):
    return make_agent("data", tools=[weigh], **options)


@pytest.fixture
def stored():
    agent = opened()
    turn(agent, "Hello.", text="The very first message.")
    act(agent, shell("fruit=an-early-value-of-fruit; echo 1 > a"), text="An old message about pears.")
    turn(agent, [tool_call("weigh", fruit="quince-in-a-call"), tool_call("weigh", fruit="medlar")], "Weighed.")
    for number in range(8):
        turn(agent, "word " * 200, text=f"Filler number {number}.")
    act(agent, shell("fruit=a-middle-value-of-fruit"))
    act(agent, shell("fruit=the-last-value-of-fruit"), text="The latest message.")
    agent.close()


def overwrite(text, junk=ZEROS):
    """Damage every copy of `text` in the file, from its third byte on."""
    data = FILE.read_bytes()
    assert text.encode() in data
    FILE.write_bytes(data.replace(text.encode(), text[:2].encode() + junk + text[2 + len(junk) :].encode()))


def zero_page(number):
    with FILE.open("r+b") as file:
        file.seek(number * PAGE)
        file.write(bytes(PAGE))


def zero_pages_with(text):
    data = FILE.read_bytes()
    for number in range(len(data) // PAGE):
        if text.encode() in data[number * PAGE : (number + 1) * PAGE]:
            zero_page(number)


def messages():
    with closing(opened()) as agent:
        return agent.workspace.log.messages()


def root_page(table):
    with closing(sqlite3.connect(FILE)) as database:
        return database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table]).fetchone()[0] - 1


DAMAGE = {
    "zeros": lambda: overwrite("An old message about pears."),
    "invalid UTF-8": lambda: overwrite("An old message about pears.", b"\xff" * 11),
    "other letters": lambda: overwrite("An old message about pears.", b"x" * 11),
    "a page": lambda: zero_pages_with("Filler number 4."),
}


@pytest.mark.usefixtures("stored")
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
class TestAnOldEntry:
    def test_the_rest_is_sent(self, damage):
        damage()
        agent = opened()
        turn(agent, "ok")
        assert [text for text in ("The very first message.", "The latest message.") if text not in sent(agent)] == []

    def test_the_state_is_back(self, damage):
        damage()
        assert act(opened(), shell("echo $fruit")) == "the-last-value-of-fruit"

    def test_the_model_sees_the_gap(self, damage):
        damage()
        agent = opened()
        turn(agent, "ok")
        assert "Lost here" in sent(agent)

    def test_the_user_is_told_where_the_damaged_file_is(self, damage):
        damage()
        seen = []
        turn(opened(), "ok", events=seen)
        assert "damaged.db" in warnings_in(seen)

    def test_the_damaged_file_is_kept(self, damage):
        damage()
        damaged = FILE.read_bytes()
        agent = opened()
        agent.session.history()
        assert FILE.with_name("damaged.db").read_bytes() == damaged

    def test_log_shows_the_gap(self, damage):
        damage()
        assert "Lost here" in command("log", "--workspace", "data").stdout

    def test_log_changes_nothing(self, damage):
        damage()
        damaged = FILE.read_bytes()
        command("log", "--workspace", "data")
        assert FILE.read_bytes() == damaged


def test_damage_is_repaired_only_once(stored):
    overwrite("An old message about pears.")
    for _ in range(2):
        agent = opened()
        turn(agent, "ok")
        agent.close()
    assert sent(agent).count("The damaged file is kept") == 1


def test_a_second_damaged_file_does_not_replace_the_first(stored):
    for text in ("An old message about pears.", "Filler number 4."):
        overwrite(text)
        agent = opened()
        turn(agent, "ok")
        agent.close()
    assert sorted(path.name for path in FILE.parent.glob("damaged*")) == ["damaged-2.db", "damaged.db"]


@pytest.mark.parametrize(
    "text",
    ['"calls":[{"id":"call_', "The quince-in-a-call is heavy", "The medlar is heavy"],
    ids=["calls", "1st", "2nd"],
)
def test_a_strict_provider_takes_the_history_around_native_calls(stored, server, text):
    overwrite(text)
    server.say("Taken.")
    assert asyncio.run(opened(model=None).run("go", None)).text == "Taken."


def test_undo_goes_through_a_turn_that_lost_only_words(stored, project):
    overwrite("An old message about pears.")
    agent = opened()
    while asyncio.run(agent.undo()):
        pass
    assert not (project / "a").exists()


@pytest.mark.usefixtures("stored")
class TestARecord:
    PRESENT = r"fruit=\"the-last-value-of-fruit"

    def test_without_the_present_state_the_one_before_is_used(self):
        overwrite(self.PRESENT)
        assert act(opened(), shell("echo $fruit")) == "a-middle-value-of-fruit"

    def test_the_model_is_told_that_the_state_is_an_older_one(self):
        overwrite(self.PRESENT)
        agent = opened()
        turn(agent, "ok")
        assert "may not be the last saved" in sent(agent)

    def test_it_is_not_taken_for_a_strangers(self):
        overwrite(self.PRESENT)
        assert opened().workspace.trusted

    def test_undo_stops_at_an_older_one(self):
        overwrite(r"fruit=\"a-middle-value-of-fruit")
        with pytest.raises(WorkspaceError, match="nothing was changed"):
            asyncio.run(opened().undo())

    def test_without_the_root_the_state_is_still_back(self):
        overwrite('{"root":"..",')
        assert act(opened(), shell("echo $fruit")) == "the-last-value-of-fruit"


def test_without_its_table_of_heads_the_conversation_goes_on_from_its_newest_message(stored):
    zero_page(root_page("meta"))
    agent = opened()
    turn(agent, "ok")
    assert "The latest message." in sent(agent)


def test_without_its_newest_entries_the_state_is_still_back(stored):
    zero_pages_with("The latest message.")
    assert act(opened(), shell("echo $fruit")) == "the-last-value-of-fruit"


def test_without_its_newest_entries_an_undone_turns_state_does_not_come_back(stored):
    agent = opened()
    act(agent, shell("fruit=undone"))
    asyncio.run(agent.undo())
    for _ in range(8):
        turn(agent, "word " * 200)
    turn(agent, "A last reply.")
    agent.close()
    zero_pages_with("A last reply.")
    assert act(opened(), shell("echo $fruit")) == "the-last-value-of-fruit"


def test_the_messages_under_the_top_of_their_tree_outlast_it(stored):
    whole = messages()
    zero_page(root_page("entries"))
    assert messages() == whole


def test_so_do_those_of_format_1(project):
    unpack("whole", project)
    zero_page(root_page("entries"))
    assert "An early remark." in command("log", "--workspace", "data").stdout


@pytest.fixture
def many_states(stored):
    agent = opened()
    for number in range(12):
        act(agent, shell(f"padding={'x' * 1000}; fruit=number-{number}"))
    agent.close()


def test_the_states_under_the_top_of_their_tree_outlast_it(many_states):
    zero_page(root_page("records"))
    assert act(opened(), shell("echo $fruit")) == "number-11"


def test_a_repair_does_not_bring_back_removed_states_from_free_pages(many_states):
    with closing(sqlite3.connect(FILE, isolation_level=None)) as database:
        database.execute("PRAGMA secure_delete = OFF")
        database.execute("DELETE FROM records")
    zero_page(root_page("records"))
    agent = opened()
    assert agent.workspace.database.one("SELECT count(*) FROM records") == 0


def test_with_no_record_left_it_is_not_called_someone_elses(stored):
    zero_pages_with('{"root":".."}')
    zero_pages_with('"parts":')
    seen = []
    turn(opened(), "ok", events=seen)
    assert "has lost the record of who saved it" in warnings_in(seen)


def test_damage_to_the_count_of_records_does_not_fail_a_step(stored):
    zero_page(root_page("sqlite_sequence"))
    assert act(opened(), shell("fruit=new; echo $fruit")) == "new"


@pytest.mark.parametrize("missing", [PAGE, PAGE + 100])
class TestAFileThatIsCutOff:
    @pytest.fixture(autouse=True)
    def cut_off(self, stored, missing):
        FILE.write_bytes(FILE.read_bytes()[:-missing])

    def test_the_rest_is_sent(self):
        agent = opened()
        turn(agent, "ok")
        assert "An old message about pears." in sent(agent)

    def test_the_user_is_told(self):
        seen = []
        turn(opened(), "ok", events=seen)
        assert "damaged.db" in warnings_in(seen)

    def test_log_reads_it(self):
        assert "An old message about pears." in command("log", "--workspace", "data").stdout


def test_a_state_that_is_made_again_takes_the_place_of_its_damaged_blob(reopen):
    block = shell("numbers=$(printf %05000d 0)")
    agent = opened()
    act(agent, block)
    (blob,) = agent.session.folder("blobs").iterdir()
    blob.write_bytes(blob.read_bytes().replace(b"0" * 11, ZEROS))
    agent = reopen(agent)
    act(agent, block)
    assert act(reopen(agent), shell("echo ${#numbers}")) == "5000"


def test_with_nothing_left_of_the_conversation_it_is_refused(stored):
    for number in range(1, FILE.stat().st_size // PAGE):
        zero_page(number)
    with pytest.raises(WorkspaceError, match="left as it is"):
        opened()


def test_a_damaged_format_1_workspace_opens(project):
    unpack("whole", project)
    overwrite("An early remark.")
    assert act(opened(), python("same"), text="Look.") == "[3]"


def test_log_reads_a_damaged_format_1_workspace(project):
    unpack("whole", project)
    overwrite("An early remark.")
    assert "Lost here" in command("log", "--workspace", "data").stdout


def test_wherever_eleven_bytes_are_zeroed_the_conversation_is_whole_or_the_damage_is_named(stored):
    """Beyond the first page, which describes the file."""
    shutil.copytree("data", "../intact")
    agent = opened()
    turn(agent, "ok")
    whole = agent.model.requests[-1].messages
    agent.close()
    intact = Path("..", "intact", *FILE.parts[1:]).read_bytes()
    chance = random.Random(0)
    places = [start + offset for start in range(PAGE, len(intact), PAGE) for offset in (0, 3, 8, PAGE - 11)]
    places += [chance.randrange(PAGE, len(intact) - 11) for _ in range(100)]
    silent = []
    for place in places:
        FILE.write_bytes(intact[:place] + ZEROS + intact[place + 11 :])
        agent = opened()
        turn(agent, "ok")
        agent.close()
        if agent.model.requests[-1].messages != whole and "was damaged" not in sent(agent):
            silent.append(place)
    assert silent == []
