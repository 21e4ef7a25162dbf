"""Whatever an undo took away can be reached again."""

import asyncio
import json
import os
from pathlib import Path

import pytest

from generalagent.errors import WorkspaceError
from tests.support import KEY, act, command, make_agent, python, sent, shell
from tests.support.saving import run_program, warnings_in
from tests.support.undoing import agent_with, bang, chat, redo, restore, return_to, sh, tree, undo


@pytest.fixture
def undone(agent):
    """A turn that changed `a` and made `d/new` is undone, and a message has followed."""
    sh("echo old > a")
    act(agent, shell("echo changed > a; mkdir d; echo made > d/new"), python("n = 7"), text="Change.")
    undo(agent)
    chat(agent)
    return agent


class TestRestore:
    def test_brings_back_a_removed_file(self, undone):
        restore(undone, "d/new")
        assert sh("cat d/new") == "made"

    def test_brings_back_a_folder(self, undone):
        assert restore(undone, "d").files == ["d/new"]

    def test_brings_back_a_private_folder_as_private(self, agent):
        act(agent, shell("mkdir -m 700 private; touch private/a"))
        undo(agent)
        restore(agent, "private/a")
        assert os.stat("private").st_mode & 0o777 == 0o700

    def test_brings_back_an_overwritten_version(self, undone):
        restore(undone, "a")
        assert sh("cat a") == "changed"

    def test_saves_what_it_overwrites(self, undone):
        sh("echo mine > a")
        restore(undone, "a")
        restore(undone, "a")
        assert sh("cat a") == "mine"

    def test_reaches_older_versions_by_number(self, undone):
        act(undone, shell("echo later > a"))
        undo(undone)
        restore(undone, "a", 2)
        assert sh("cat a") == "changed"

    def test_takes_undos_names_from_another_folder(self, undone):
        act(undone, shell("mkdir elsewhere; cd elsewhere"))
        assert restore(undone, "d/new").files == ["d/new"]

    def test_tells_the_model(self, undone):
        restore(undone, "a")
        chat(undone)
        assert "restored earlier versions of: a" in sent(undone)

    def test_names_a_path_that_it_does_not_know(self, undone):
        with pytest.raises(WorkspaceError, match="no version of other"):
            restore(undone, "other")

    def test_does_not_guess_at_a_file_that_no_undo_took(self, agent):
        act(agent, shell("echo 1 > a"))
        with pytest.raises(WorkspaceError, match="--list"):
            restore(agent, "a")

    def test_leaves_a_folder_that_has_taken_the_files_place(self, undone):
        sh("rm a; mkdir a; echo mine > a/b")
        assert (list(restore(undone, "a").reasons), sh("cat a/b")) == (["a"], "mine")

    def test_does_not_overwrite_what_it_cannot_save(self, undone):
        undone.session.secrets.add([KEY])
        Path("a").write_text(KEY)
        with pytest.raises(WorkspaceError, match="No copy can be kept"):
            restore(undone, "a")

    def test_does_not_write_through_a_link(self, undone, tmp_path):
        sh("mkdir ../elsewhere; ln -s ../elsewhere d")
        with pytest.raises(WorkspaceError):
            restore(undone, "d/new")
        restore(undone, "d")
        assert os.listdir(tmp_path / "elsewhere") == []

    def test_brings_back_a_file_that_was_moved_in_from_another_disk(self, agent):
        sh("echo only > ../copy")
        act(agent, shell("cp -p ../copy . && rm ../copy"))  # what `mv` does between file systems
        undo(agent)
        chat(agent)
        restore(agent, "copy")
        assert sh("cat copy") == "only"

    def test_works_in_a_fork(self, undone, tmp_path):
        fork = make_agent(asyncio.run(undone.fork(tmp_path / "fork")))
        assert restore(fork, "d/new").files == ["d/new"]


@pytest.mark.parametrize("size", [500_000, 3_000_000])
class TestWithNoRoomForSnapshots:
    @pytest.fixture
    def pruned(self, tmp_path, size):
        agent = agent_with(tmp_path / "w", snapshot_mb=0)
        make = f"import os; data = os.urandom({size}); open('only', 'wb').write(data[::-1])"
        act(agent, python(make), text="Make it.")
        undo(agent)
        for _ in range(3):
            act(agent, python(f"import os; other = os.urandom({size}); open('other', 'wb').write(other[::-1])"))
        return agent

    def test_restore_still_has_the_file(self, pruned, size):
        restore(pruned, "only")
        assert os.path.getsize("only") == size

    def test_what_a_restore_overwrote_stays_too(self, pruned):
        sh("echo mine > only")
        restore(pruned, "only")
        act(pruned, shell("echo 1 > other"))
        restore(pruned, "only")
        assert sh("cat only") == "mine"

    def test_a_return_says_that_it_could_not_take_every_turn_back(self, pruned):
        assert return_to(pruned, "Make it.").has_gaps

    def test_the_undone_turn_can_be_returned_to(self, pruned):
        return_to(pruned, "Make it.")
        assert act(pruned, python("open('only', 'rb').read() == data[::-1]")) == "True"


class TestReturningToAnUndoneTurn:
    @pytest.fixture(autouse=True)
    def returned(self, undone):
        act(undone, shell("echo other > a; touch b"), python("n = 8"), text="Otherwise.")
        return_to(undone, "Change.")

    def test_brings_its_files_and_takes_the_others_away(self):
        assert sh("cat a d/new; ls") == "changed\nmade\na\nd"

    def test_brings_its_variables(self, undone):
        assert act(undone, python("n")) == "7"

    def test_brings_its_conversation(self, undone):
        chat(undone, "Next.")
        assert ("Change." in sent(undone), "Otherwise." in sent(undone)) == (True, False)

    def test_is_reversible_too(self, undone):
        return_to(undone, "Otherwise.")
        assert sh("cat a; ls") == "other\na\nb"


class TestLookingAroundAfterAnUndo:
    @pytest.fixture(autouse=True)
    def looked(self, agent):
        act(agent, shell("echo 1 > a"), python("n = 7"))
        undo(agent)
        bang(agent, "ls; touch mine")

    def test_redo_still_works(self, agent):
        assert redo(agent).files == ["a"]

    def test_redo_names_the_commands_that_it_leaves_behind(self, agent):
        assert redo(agent).dropped == ["!ls; touch mine"]

    def test_their_files_stay(self, agent):
        redo(agent)
        assert Path("mine").exists()

    def test_a_message_ends_redo(self, agent):
        chat(agent)
        assert redo(agent) is None


class TestATemporaryWorkspace:
    @pytest.fixture
    def rescued(self):
        sh("echo old > a")
        agent = make_agent()
        act(agent, shell("echo new > a; mkdir d; echo made > d/b"))
        moved = undo(agent)
        agent.close()
        return Path(moved.rescued)

    def test_only_removed_files_outlive_it(self, rescued, tmp_path):
        left = [path for folder in ("home", "tmp") for path in (tmp_path / folder).rglob("*") if path.is_file()]
        assert left == [rescued / "d/b"]

    def test_they_are_whole(self, rescued):
        assert (rescued / "d/b").read_text() == "made\n"

    def test_their_folder_is_private(self, rescued):
        assert rescued.stat().st_mode & 0o077 == 0


class TestAnUndoThatIsKilledHalfWay:
    @pytest.fixture
    def resumed(self):
        run_program("""
            agent = make_agent("../w")
            act(agent, shell("touch a"))
            agent.workspace.set_head = die
            asyncio.run(agent.undo())
        """)
        return make_agent("../w")

    def test_is_reported(self, resumed):
        assert "was cut short" in warnings_in(resumed.take_notices())

    def test_is_finished_by_the_next(self, resumed):
        undo(resumed)
        chat(resumed)
        assert "was cut short" not in sent(resumed)


class TestKeepingFiles:
    def test_a_slow_blocks_files_are_in_doubt(self, agent):
        act(agent, shell("touch quick"), shell("touch slow; sleep 3.1"))
        assert agent.history.files_in_doubt() == ["slow"]

    def test_the_chosen_ones_stay(self, agent, project):
        act(agent, shell("mkdir d; touch a b d/c"))
        undo(agent, keep=["a", "d"])
        assert set(tree(project)) == {"a", "d", "d/c"}

    def test_a_misspelt_name_undoes_nothing(self, agent):
        act(agent, shell("touch a"))
        with pytest.raises(WorkspaceError, match="did not change b"):
            undo(agent, keep=["b"])


class TestTheCommands:
    @pytest.fixture(autouse=True)
    def closed(self, undone):
        undone.close()

    def run(self, *arguments):
        return command(*arguments, "--workspace", "../workspace")

    def test_restore(self):
        assert (self.run("restore", "d/new").returncode, sh("cat d/new")) == (0, "made")

    def test_restore_alone_lists_what_there_is(self):
        assert "a, d/new" in self.run("restore").stdout

    def test_restore_lists_a_files_versions(self):
        assert "undone with: Change." in self.run("restore", "a", "--list").stdout

    def test_log_all_marks_undone_turns(self):
        assert "## User (undone)\n\nChange." in self.run("log", "--all").stdout

    def test_log_all_as_json(self):
        rows = json.loads(self.run("log", "--all", "--json").stdout)
        assert {row["content"]: row.get("undone") for row in rows[:1] + rows[-1:]} == {"Change.": True, "Hello.": None}
