import os
import subprocess
import sys

import pytest

from tests.support import REPOSITORY, python
from tests.support.server import Say

# For each example: the model's replies, and what must then be in the output or in the last request.
EXAMPLES = {
    "chatbot": (["Hello.", "Gold."], "I keep bees"),
    "default_agent": ([python("832000 + 40"), "Done."], "832040\nDone.\nEnded as done, after 1"),
    "custom_interpreter": (["```sql\nselect sum(crates) from orders where fruit = 'plum'\n```", "ok"], "[(42,)]"),
    "custom_output": (["Hello.", "Bye."], "HELLO.\n(end of turn)\nBye. (18 tokens)"),
    "custom_system_prompt": (["Les prunes sont mûres."], "into French"),
    "python_tools": ([python("mean(temperatures('north'))"), "ok"], "13.0"),
    "shell_commands": (["```shell run\necho $((6 * 7)) files\n```", "ok"], "42 files"),
    "edit_files": (["```file write todo.md\n- pick plums\n```", "```file read todo.md\n```", "ok"], "1\t- pick plums"),
    "follow_a_plan": (["Victoria\nDONE", "Mirabelle\nDONE", "Jam\nDONE"], "Name a red plum => Victoria"),
    "answer_from_documents": (["In August."], "handbook.md, lines 1-3"),
    "ask_the_user": (["```ask\nWhich fruit?\n```", "Plum jam it is."], "The model asked: Which fruit?"),
    "applescript": (["```applescript run\nreturn 6 * 7\n```", "ok"], "osascript got return 6 * 7"),
    "calculator_tool": ([Say(calls=[("calculate", {"a": 17, "operator": "*", "b": 23})]), "ok"], "calculate gave 391"),
    "tools_with_callbacks": (
        [Say(calls=[("stock", {"fruit": "plum"}), ("price", {"fruit": "plum"})]), "ok"],
        "-> stock {'fruit': 'plum'}\n<- done: 12\n-> price {'fruit': 'plum'}\n<- done: 18\n36 tokens",
    ),
    "providers": (["One.", "Two.", "Three.", "Four."], "openai: One.\nazure: Two.\nanthropic: Three.\nollama: Four."),
    "mcp_tools": ([Say(calls=[("ripeness", {"fruit": "plum"})]), "ok"], "plum: ripe"),
    "writing_helpers": (
        ['[{"type": "grammar", "original": "was ripe", "suggestion": "were ripe"}]', "Ripe plums."],
        "grammar: was ripe -> were ripe",
    ),
    "typed_answer": ([python("sum(crates.values())"), '{"total": 19, "most": "plum"}'], "19 crates, mostly plum"),
    "resume_workspace": (
        [python("trees = ['plum', 'pear']"), "ok", python("trees.pop()"), "ok", python("'+'.join(trees)"), "ok"],
        "plum+pear",
    ),
}


def test_every_example_is_run():
    assert {path.stem for path in (REPOSITORY / "examples").glob("*.py")} == {*EXAMPLES, "mcp_server", "web_app"}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_through_its_replies(name, server, osascript):
    replies, expected = EXAMPLES[name]
    server.say(*replies)
    others = dict.fromkeys(["AZURE_OPENAI_ENDPOINT", "ANTHROPIC_BASE_URL", "OLLAMA_HOST"], server.root)
    done = subprocess.run(
        [sys.executable, REPOSITORY / "examples" / f"{name}.py"],
        capture_output=True,
        text=True,
        env=os.environ | others | {"AUTO_RUN": "y", "AZURE_OPENAI_API_KEY": "a", "ANTHROPIC_API_KEY": "b"},
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert expected in done.stdout + server.last
    assert not server.script
