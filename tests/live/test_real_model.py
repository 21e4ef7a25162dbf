import json

import pytest

from tests.support import REPOSITORY, command

pytestmark = [pytest.mark.xdist_group("live"), pytest.mark.timeout(300)]
PROMPT = REPOSITORY / "examples/small_model_prompt.txt"
STEADY = {"TEMPERATURE": "0", "GENERALAGENT_MAX_TOKENS": "120"}


def multiplies(*arguments, **env):
    done = command(
        "-y", "--full-prompt", PROMPT, "--max-steps", 2, *arguments, "Print 17*23 with Python.", env=STEADY | env
    )
    assert done.returncode in (0, 4) and "391" in done.stderr, done.stderr
    result = json.loads(command("log", "--json").stdout)[2]
    assert (result["name"], result["status"], result["content"]) == ("python", "done", "391")


def test_chat_completions(ollama):
    multiplies("-m", "smol", OPENAI_API_BASE=f"{ollama}/v1")
