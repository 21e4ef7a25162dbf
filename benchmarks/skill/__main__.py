"""Runs the jobs with the configured model, and reports passes, round trips, approvals and tokens.

The model's code runs unasked, with your rights, though in a scratch folder and home. Use --sandbox, or a machine
that you can spare.
"""

import argparse
import asyncio
import sys

from benchmarks.common import heading
from benchmarks.skill.job import attempt
from benchmarks.skill.jobs import JOBS
from generalagent.errors import AgentError
from generalagent.llm import choose_model
from generalagent.settings import PROVIDERS, Settings

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--provider", choices=PROVIDERS, default="")
parser.add_argument("-m", "--model")
parser.add_argument("--max-steps", type=int, default=20)
parser.add_argument("--only", nargs="+", choices=JOBS, default=JOBS, metavar="JOB")
parser.add_argument("--sandbox", action="store_true", help="confine the model's code")
options = parser.parse_args()
try:
    settings = Settings.load({"GENERALAGENT_PROVIDER": options.provider, "GENERALAGENT_TIMEOUT": "60"})
    model = choose_model(settings, options.model)
    asyncio.run(model.context_limit())  # a local model loads now, from the real home
except AgentError as error:
    sys.exit(str(error))

heading(f"{model.name}, from {model.provider}")
scores = []
for name in options.only:
    score = attempt(JOBS[name], model=model, settings=settings, max_steps=options.max_steps, sandbox=options.sandbox)
    scores.append(score)
    verdict = "pass" if score.passed else "FAIL"
    costs = f"{score.round_trips:>4} round trips{score.approvals:>4} approvals{score.tokens:>9,} tokens"
    print(f"  {name:<24}{verdict}{costs}  {score.error[:80]}".rstrip(), flush=True)
total = {
    name: sum(getattr(score, name) for score in scores) for name in ("passed", "round_trips", "approvals", "tokens")
}
print(
    f"{total['passed']} of {len(scores)} passed, in {total['round_trips']} round trips, "
    f"with {total['approvals']} approvals and {total['tokens']:,} tokens"
)
