import os
import subprocess
import sys

import pytest

from tests.support import REPOSITORY, python

# For each example: the model's replies, and what must then be in the output or in the last request.
EXAMPLES = {
    "chatbot": (["Hello.", "Gold."], "I keep bees"),
    "default_agent": ([python("832000 + 40"), "Done."], "832040\nDone.\nEnded as done, after 1"),
    "custom_interpreter": (["```sql\nselect sum(crates) from orders where fruit = 'plum'\n```", "ok"], "[(42,)]"),
    "custom_output": (["Hello.", "Bye."], "HELLO.\n(end of turn)\nBye. (18 tokens)"),
    "custom_system_prompt": (["Les prunes sont mûres."], "into French"),
    "python_tools": ([python("mean(temperatures('north'))"), "ok"], "13.0"),
    "resume_workspace": (
        [python("trees = ['plum', 'pear']"), "ok", python("trees.pop()"), "ok", python("'+'.join(trees)"), "ok"],
        "plum+pear",
    ),
}


def test_every_example_is_run():
    assert {path.stem for path in (REPOSITORY / "examples").glob("*.py")} == set(EXAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, server):
    replies, expected = EXAMPLES[name]
    server.say(*replies)
    done = subprocess.run(
        [sys.executable, REPOSITORY / "examples" / f"{name}.py"],
        capture_output=True,
        text=True,
        env=os.environ | {"AUTO_RUN": "y"},
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    assert expected in done.stdout + server.last and not server.script
