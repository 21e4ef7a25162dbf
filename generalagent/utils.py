"""Helpers for the authors of interpreters."""

from generalagent.approval.gate import Action, Gate, gate_answer
from generalagent.approval.tty import TerminalApprover
from generalagent.errors import NobodyToAskError
from generalagent.settings import Settings


def confirm_to_run() -> bool:
    """May this run? Inside `parse` it is the gate's answer, so nobody is asked twice. Elsewhere it asks."""
    try:
        answer = gate_answer.get()
        if answer:
            return answer()
        return Gate(TerminalApprover(), Settings.load().auto_run).confirm(Action("this", "", ""))
    except NobodyToAskError:
        return False
