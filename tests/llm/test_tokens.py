"""The estimate of a message's tokens."""

import pytest

from generalagent.llm.tokens import message_tokens
from generalagent.messages import Message

THOUGHT = "hmm " * 1000
SEALED = "Ab3+" * 1500


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": THOUGHT},
        {"encrypted_content": SEALED},
        {"thinking": THOUGHT, "signature": SEALED},
        {"reasoning": THOUGHT, "reasoning_details": [{"type": "reasoning.text", "text": THOUGHT}]},
    ],
    ids=["readable", "sealed", "both", "twice"],
)
def test_reasoning_that_goes_back_counts_once(fields):
    reply = Message("assistant", "Yes.", native={"chat": "some-model", "fields": fields})
    assert message_tokens(reply) == pytest.approx(1000, abs=20)
