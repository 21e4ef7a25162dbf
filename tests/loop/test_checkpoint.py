"""When a step's result and state are stored, and what is said when they were not."""

import asyncio
from dataclasses import replace

import pytest

from generalagent.errors import WorkspaceError
from generalagent.events import Progress
from generalagent.settings import Settings
from tests.support import act, command, make_agent, python, sent, turn
from tests.support.saving import COUNT, Counter, Gate, resumed, run_program, warnings_in

NOT_SAVED = "before the state after its last result was saved"


def test_a_result_that_was_shown_has_its_state():
    run_program("""
        checkpoint.QUICK = 60
        agent = make_agent("w", output_interpreters=[Counter(lambda counter: asyncio.sleep(0.2))])
        agent.model.replies = [COUNT]
        asyncio.run(agent.listen("go", lambda event: event.type == "action_finished" and die()))
    """)
    _, counter = resumed()
    assert counter.count == 1


class TestKilledBetweenTheBlockAndTheCommit:
    @pytest.fixture(autouse=True)
    def killed(self):
        run_program("""
            def second_time(counter):
                if counter.count == 2:
                    die()
            class Writer(Counter):
                def parse(self, string):
                    open("file", "a").write("x")
                    return super().parse(string)
                name = "counter"
            agent = make_agent("w", output_interpreters=[Writer(second_time)])
            act(agent, COUNT)
            act(agent, COUNT)
        """)

    def test_the_state_is_from_before_it(self):
        _, counter = resumed()
        assert counter.count == 1

    def test_it_does_not_count_as_done(self):
        agent, _ = resumed()
        assert agent.workspace.log.head.message.status == "interrupted"

    @pytest.mark.parametrize("told", ["killed just after this ran", "counted 2"])
    def test_the_model_learns_that_it_ran_and_with_what_output(self, told):
        agent, _ = resumed()
        turn(agent, "ok")
        assert told in sent(agent)

    def test_its_files_can_be_undone(self, project):
        agent, _ = resumed()
        asyncio.run(agent.undo())
        assert (project / "file").read_text() == "x"


class TestKilledDuringASlowSave:
    @pytest.fixture(autouse=True)
    def killed(self):
        run_program("""
            checkpoint.QUICK = 0.01
            agent = make_agent("w", output_interpreters=[Counter(lambda counter: asyncio.sleep(60))])
            turn(agent, "Hello.")
            turn(agent, COUNT, die)
        """)
        for _ in range(2):
            make_agent("w").close()

    def test_the_model_is_told_once_however_often_it_was_opened(self):
        agent, _ = resumed()
        turn(agent, "ok")
        assert sent(agent).count(NOT_SAVED) == 1

    def test_the_model_is_not_told_again(self):
        agent, _ = resumed()
        turn(agent, "ok")
        agent.close()
        agent, _ = resumed()
        turn(agent, "ok")
        assert sent(agent).count(NOT_SAVED) == 1

    def test_the_user_is_told_when_they_resume(self):
        agent, _ = resumed()
        seen = []
        turn(agent, "ok", events=seen)
        assert warnings_in(seen).count(NOT_SAVED) == 1

    def test_the_log_shows_the_warning(self):
        assert NOT_SAVED in command("log", "--workspace", "w").stdout

    def test_the_result_is_kept(self):
        assert "counter: done" in command("log", "--workspace", "w").stdout

    def test_the_warning_goes_with_its_turn(self):
        agent, _ = resumed()
        asyncio.run(agent.undo())
        turn(agent, "ok")
        assert NOT_SAVED not in sent(agent)

    def test_the_warning_comes_back_with_its_turn(self):
        command("undo", "--workspace", "w")
        command("redo", "--workspace", "w")
        agent, _ = resumed()
        turn(agent, "ok")
        assert NOT_SAVED in sent(agent)

    def test_undoing_the_turn_that_carried_the_warning_does_not_lose_it(self):
        agent, _ = resumed()
        turn(agent, "ok")
        asyncio.run(agent.undo())
        turn(agent, "ok")
        assert sent(agent).count(NOT_SAVED) == 1

    def test_a_fork_has_the_warning(self):
        command("fork", "copy", "--workspace", "w")
        agent = make_agent("copy")
        turn(agent, "ok")
        assert NOT_SAVED in sent(agent)


def test_a_kill_in_the_users_own_blocks_is_told():
    run_program("""
        agent = make_agent("w", input_interpreters=[Counter(die)])
        turn(agent, text=COUNT)
    """)
    agent, _ = resumed()
    turn(agent, "ok")
    assert "killed while it ran the blocks in the user's message" in sent(agent)


def test_each_of_the_users_blocks_is_saved_before_it_is_shown():
    run_program("""
        agent = make_agent("w", input_interpreters=[Counter()])
        asyncio.run(agent.listen(f"{COUNT}\\n{COUNT}", lambda event: event.type == "action_finished" and die()))
    """)
    _, counter = resumed()
    assert counter.count == 1


@pytest.mark.parametrize("ending", ["1 / 0", "import time; time.sleep(60)"], ids=["failed", "timed out"])
def test_the_state_of_a_block_that_did_not_end_well_is_saved_before_it_is_shown(ending):
    run_program(f"""
        from dataclasses import replace
        from generalagent.settings import Settings
        checkpoint.QUICK = 60
        agent = make_agent("w")
        act(agent, python("x = 1"))
        agent.session.settings = replace(Settings(), timeout=1)
        agent.model.replies = [python("x = 2\\n{ending}")]
        asyncio.run(agent.listen("go", lambda event: event.type == "action_finished" and die()))
    """)
    assert act(make_agent("w"), python("x")) == "2"


def test_the_state_of_an_interrupted_block_is_saved_before_it_is_shown():
    run_program("""
        checkpoint.QUICK = 60
        def listener(event):
            if event.type == "output" and "now" in event.text:
                agent.interrupt()
            if event.type == "action_finished":
                die()
        agent = make_agent("w")
        agent.model.replies = [python("x = 2; print('now'); import time; time.sleep(60)")]
        asyncio.run(agent.listen("go", listener))
    """)
    assert act(make_agent("w"), python("x")) == "2"


def test_a_listener_that_fails_during_a_save_does_not_cost_the_state(monkeypatch):
    def listener(event):
        if event.type == "notice":
            raise BrokenPipeError

    agent = make_agent("w", output_interpreters=[Counter(lambda counter: counter.session.tell("Careful."))])
    agent.model.replies = [COUNT, "Done."]
    with pytest.raises(BrokenPipeError):
        asyncio.run(agent.listen("go", listener))
    agent.close()
    _, counter = resumed()
    assert counter.count == 1


def test_a_redo_says_that_its_turns_state_was_never_saved():
    def full(counter):
        raise WorkspaceError("The disk is full.")

    agent = make_agent("w", output_interpreters=[Counter(full)])
    with pytest.raises(WorkspaceError):
        act(agent, COUNT)
    asyncio.run(agent.undo())
    asyncio.run(agent.redo())
    turn(agent, "ok")
    assert NOT_SAVED in sent(agent)


def test_a_save_that_failed_is_made_up_for_before_an_undo():
    def full(counter):
        raise WorkspaceError("The disk is full.")

    counter = Counter(full)
    agent = make_agent("w", output_interpreters=[counter])
    with pytest.raises(WorkspaceError):
        act(agent, COUNT)
    counter.while_saving = lambda counter: None
    asyncio.run(agent.undo())
    asyncio.run(agent.redo())
    assert counter.count == 1


class TestInterruptsDuringASlowSave:
    """The store is over its limit, and the save has written chunks that no record names yet."""

    @pytest.fixture
    def gate(self, tmp_path, monkeypatch):
        monkeypatch.setattr("generalagent.loop.checkpoint.QUICK", 0.01)
        return Gate(tmp_path)

    async def interrupted(self, gate, times, opens_meanwhile=False):
        waits = []

        async def interrupt_at_the_gate():
            while not gate.is_reached:
                await asyncio.sleep(0.01)
            agent.interrupt()

        def listener(event):
            if event == Progress("Saving state") and len(waits) < times:
                waits.append(asyncio.create_task(interrupt_at_the_gate()))
            if event.type == "notice" and opens_meanwhile:
                gate.open()

        agent = make_agent("w", settings=replace(Settings(), snapshot_mb=1))
        block = gate.block("import os; data = [os.urandom(5_000_000)]").replace("slow = Slow()", "data.append(Slow())")
        agent.model.replies = [block, "Done."]
        await agent.listen("go", listener)
        return agent

    def test_one_lets_it_finish(self, gate):
        asyncio.run(self.interrupted(gate, 1, opens_meanwhile=True)).close()
        assert act(make_agent("w"), python("len(data[0])")) == "5000000"

    def test_two_end_the_turn_and_it_finishes_behind(self, gate):
        async def main():
            agent = await self.interrupted(gate, 2)
            gate.open()
            await agent.aclose()

        asyncio.run(main())
        assert act(make_agent("w"), python("len(data[0])")) == "5000000"

    def test_leaving_before_it_has_finished_is_told(self, gate):
        async def main():
            agent = await self.interrupted(gate, 2)
            agent.close()

        asyncio.run(main())
        agent = make_agent("w")
        turn(agent, "ok")
        assert NOT_SAVED in sent(agent)
