"""Keeps secrets out of what goes to a model, a log or a client."""

from generalagent.common.masking.masker import MASK, Secrets

__all__ = ["MASK", "Secrets"]
