"""Finds what the user typed at a command's terminal in the state of a bash, so that it is not saved."""

import re

from generalagent.common.masking import Secrets
from generalagent.runtime.bash_state import ShellState
from generalagent.runtime.recorder import Recorder

_SHORTEST_PASSWORD = 6  # characters; a shorter one would be found in what has nothing to do with it
_QUOTING = re.compile(r"""[\\'"]""")


class Typed:
    """A variable that a command fills from the keyboard is left out, and so is all that a password gets into later."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._values: dict[str, str] = {}  # by the variable's name
        self._passwords: set[str] = set()
        self.names: list[str] = []  # of what was last left out

    def note_variables(self, recorder: Recorder, before: dict[str, str], variables: dict[str, str]) -> None:
        """Call it when a command that had the terminal has ended, with the variables as they were and are."""
        for name, command in variables.items():
            if command != before.get(name) and recorder.holds_typing(_value(command)):
                self._values[name] = _value(command)

    def note_passwords(self, recorder: Recorder) -> None:
        """From now on they are masked like any other secret, in all output."""
        self._secrets.learn(("password", password) for password in recorder.passwords)
        unquoted = (_QUOTING.sub("", password).strip() for password in recorder.passwords)
        self._passwords.update(password for password in unquoted if len(password) >= _SHORTEST_PASSWORD)

    def left_out_of(self, changes: ShellState, saved: ShellState) -> ShellState:
        """What is `saved` already was there before the typing."""
        self.names = []
        kept: ShellState = {}
        for section, commands in changes.items():
            for name, command in commands.items():
                is_new = command != saved.get(section, {}).get(name)
                was_typed = section == "variables" and self._values.get(name) == _value(command)
                if was_typed or (is_new and self._holds_password(command)):
                    self.names.append(name)
                else:
                    kept.setdefault(section, {})[name] = command
        return kept

    def _holds_password(self, command: str) -> bool:
        return any(password in _QUOTING.sub("", command) for password in self._passwords)


def _value(command: str) -> str:
    return command.partition("=")[2]
