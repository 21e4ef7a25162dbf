"""Workspaces as released versions stored them. Add a fixture for each new format, and never remake an old one."""

import asyncio
import subprocess
import sys
from pathlib import Path

from tests.support import act, make_agent, python, sent, shell


def test_format_1_opens_whole(project):
    subprocess.run(["tar", "xzf", Path(__file__).with_name("fixtures") / "format-1.tar.gz"], check=True)
    agent = make_agent("data", trust=True)
    assert asyncio.run(agent.undo()).files == ["sub/note"]
    assert act(agent, shell("greet; cat note")) == "hello plum\none"
    assert act(agent, python("same is prices['plum'], len(text), xml.dom.__name__")) == "(True, 5000, 'xml.dom')"
    assert "Set up the prices." in sent(agent)
    # The class was saved by Python 3.11, and bytecode waits for the version that made it.
    assert ("7" if sys.version_info[:2] == (3, 11) else "NameError") in act(agent, python("crate.cost()"))
