"""Helpers for the authors of interpreters."""

from generalagent.approval import Action, Gate, ask_on_terminal, gate_answer
from generalagent.errors import NobodyToAskError
from generalagent.settings import Settings


def confirm_to_run() -> bool:
    """May this run? Inside `parse` it is the gate's answer, so nobody is asked twice. Elsewhere it asks."""
    try:
        if answer := gate_answer.get():
            return answer()
        return Gate(ask_on_terminal, Settings.load().auto_run).confirm(Action("this", "", ""))
    except NobodyToAskError:
        return False
