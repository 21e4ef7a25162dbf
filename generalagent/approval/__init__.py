"""Deciding whether an action may run: the one gate, and the question that it asks on the terminal."""

from generalagent.approval.gate import Action, Approver, Decision, Gate, later

__all__ = ["Action", "Approver", "Decision", "Gate", "later"]
