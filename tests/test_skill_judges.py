import pytest

from benchmarks.skill.job import attempt
from benchmarks.skill.jobs import JOBS
from generalagent.testing import ScriptedModel
from tests.support.confined import needs_sandbox


@pytest.mark.parametrize("name", JOBS)
def test_the_solution_passes_and_doing_nothing_or_nearly_enough_fails(name):
    model = ScriptedModel(JOBS[name].solution)
    score = attempt(JOBS[name], model=model)
    assert score.passed and not score.error and not model.replies
    assert not attempt(JOBS[name], model=ScriptedModel(["Done."] * 9)).passed
    missed = attempt(JOBS[name], model=ScriptedModel(JOBS[name].near_miss))
    assert not missed.passed and not missed.error


@needs_sandbox
def test_a_job_can_be_done_in_the_sandbox_with_no_approval():
    job = JOBS["mend-test"]
    score = attempt(job, model=ScriptedModel(job.solution), sandbox=True)
    assert score.passed
    assert score.approvals == 0
