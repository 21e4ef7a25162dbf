"""The start of a turn: the user's message goes through the input interpreters, and is stored."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from generalagent.blocks.rules import Match
from generalagent.blocks.splitting import split
from generalagent.errors import AgentError
from generalagent.events.bus import resolved
from generalagent.interpreter.base import Interpreter
from generalagent.interpreter.lineup import Lineup
from generalagent.loop.actions import Actions
from generalagent.loop.invocation import Outcome
from generalagent.loop.surroundings import surroundings_to_give
from generalagent.loop.turn import Ending, Turn
from generalagent.messages import Message
from generalagent.workspace.workspace import Workspace

Piece = str | Match


async def store_user_message(turn: Turn, lineup: Lineup, actions: Actions, workspace: Workspace) -> Ending | None:
    """Gives an ending if an input interpreter has answered in the model's place."""
    matchers = lineup.for_user_messages()
    pieces = split(turn.text, matchers.rules)
    attached = "\n\n".join(filter(None, [lineup.called_for(turn.text), turn.attached]))
    message = Message("user", turn.text, attached=attached, images=turn.pictures)
    if all(isinstance(piece, str) for piece in pieces):
        workspace.append(message, begins_turn=True)
    else:
        outcomes = await _run_matches(turn, message, pieces, matchers.interpreters, actions)
        if any(outcome.ends_turn for outcome in outcomes):
            answer = "\n".join(outcome.output for outcome in outcomes)
            workspace.append(Message("assistant", answer))
            return Ending(answer, "stopped")
        message = _with_results(message, pieces, outcomes)
    surroundings = await surroundings_to_give(lineup, actions.session, workspace)
    await _attach_context(message, surroundings, lineup, workspace)
    return None


async def _run_matches(
    turn: Turn, message: Message, pieces: Sequence[Piece], interpreters: Sequence[Interpreter], actions: Actions
) -> list[Outcome]:
    """The user wrote these blocks, which is their approval. They are recorded as one action: the message itself."""
    matches = [piece for piece in pieces if isinstance(piece, Match)]
    changes_files = any(interpreters[match.rule].changes_files for match in matches)
    outcomes = []
    async with actions.recorded(message, changes_files, begins_turn=True) as recording:
        for match in matches:
            outcome = await actions.run_in_message(turn, recording, interpreters[match.rule], match.text)
            if outcome.status != "done":
                recording.message = message
                if outcome.status == "interrupted":
                    raise asyncio.CancelledError
                raise AgentError(outcome.output)
            outcomes.append(outcome)
        is_answered = any(outcome.ends_turn for outcome in outcomes)
        recording.message = message if is_answered else _with_results(message, pieces, outcomes)
    return outcomes


def _with_results(message: Message, pieces: Sequence[Piece], outcomes: Sequence[Outcome]) -> Message:
    """The message, with each match replaced by its result."""
    outputs = (outcome.output for outcome in outcomes)
    return replace(message, content="".join(piece if isinstance(piece, str) else next(outputs) for piece in pieces))


async def _attach_context(message: Message, surroundings: str, lineup: Lineup, workspace: Workspace) -> None:
    """Add what the interpreters have for the stored message, such as passages of documents."""
    found = [await resolved(interpreter.context(message.content)) for interpreter in lineup.all]
    entry = workspace.log.head
    if (any(found) or surroundings) and entry:
        texts = dict.fromkeys(filter(None, [message.attached, *found]))
        workspace.amend(entry, replace(message, attached="\n\n".join(texts), surroundings=surroundings))
