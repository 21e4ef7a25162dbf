"""Instructions that were loaded into the conversation, such as a skill, and that outlast a summary."""

from collections.abc import Sequence

from generalagent.interpreter.lineup import Lineup
from generalagent.llm.tokens import estimate_tokens
from generalagent.loop.summarising import shortened
from generalagent.workspace.log import Entry

_LEAST_WORTH_KEEPING = 100  # tokens
_MOST_NAMED = 20
_CUT = "[Not all of this fits the context. Read it again if you need it.]"


def carried_over(lineup: Lineup, entries: Sequence[Entry], kept: Sequence[Entry], tokens: int) -> list[str]:
    """The latest of each that is not among the `kept`. Where `tokens` are too few, the older ones give way."""
    still_there = (lineup.instructions_in(entry.message) for entry in kept)
    seen = {found.topic for found in still_there if found}
    texts = []
    named = 0
    for found in (lineup.instructions_in(entry.message) for entry in reversed(entries)):
        if found is None or found.topic in seen:
            continue
        seen.add(found.topic)
        size = estimate_tokens(found.text)
        if size <= tokens:
            texts.append(found.text)
        elif tokens >= _LEAST_WORTH_KEEPING:
            texts.append(f"{shortened(found.text, tokens)}\n{_CUT}")
        elif named < _MOST_NAMED:
            heading, _, _ = found.text.partition("\n")
            texts.append(f"{heading}\n{_CUT}")
            named += 1
        tokens -= size
    return texts[::-1]
