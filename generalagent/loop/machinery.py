"""Builds the parts that take turns, and take them back. An agent that is only opened loads none of them."""

from generalagent.loop.acting import Actor
from generalagent.loop.actions import Actions
from generalagent.loop.asking import Asker
from generalagent.loop.assembly import Parts
from generalagent.loop.context_window import ContextWindow
from generalagent.loop.going_back import GoingBack
from generalagent.loop.loop import Loop
from generalagent.loop.marks import Marks
from generalagent.messages import Message


class Machinery:
    """`queued` is where the agent puts the user's messages for the next step."""

    def __init__(self, parts: Parts, queued: list[Message]) -> None:
        workspace = parts.workspace
        session = parts.session
        lineup = parts.lineup
        checkpoint = parts.checkpoint
        window = ContextWindow(workspace, session.bus, lineup)
        marks = Marks(workspace.log, lineup, session.settings.uses_mark)
        asker = Asker(workspace, session, lineup, parts.tools, window, parts.notes, marks, parts.gate)
        actions = Actions(workspace, session, checkpoint, parts.gate, parts.confinement, parts.watch_files)
        actor = Actor(workspace, session, lineup, parts.tools, window, actions)
        self.loop = Loop(workspace, session, lineup, window, asker, actor, actions, checkpoint, parts.max_steps, queued)
        self.going_back = GoingBack(workspace, session, checkpoint, parts.live, window, parts.notes)
