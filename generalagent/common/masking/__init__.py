"""Keeps secrets out of what goes to a model, a log or a client."""

from generalagent.common.masking.masker import Secrets
from generalagent.common.masking.masks import MASK
from generalagent.common.masking.stream import StreamMasker

__all__ = ["MASK", "Secrets", "StreamMasker"]
