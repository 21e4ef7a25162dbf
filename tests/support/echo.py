"""A custom interpreter whose work a test chooses."""

import re

from generalagent.interpreter import Interpreter
from tests.support import make_agent


class Echo(Interpreter):
    match_template = r"```echo\n(.*?)\n```"

    def __init__(self, run=lambda text: (text, False)):
        self.run = run

    def prompt(self, messages):
        return "Use echo blocks."

    def parse(self, string):
        return self.run(re.search(self.match_template, string, re.DOTALL)[1])


ECHO = "```echo\nhello\n```"


def with_echo(run=lambda text: (text, False), **options):
    return make_agent(output_interpreters=[Echo(run)], **options)
