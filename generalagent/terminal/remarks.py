"""Shows the agent's own remarks, which come both in a turn and at the prompt."""

from generalagent import events
from generalagent.events.plain_text import remark
from generalagent.events.types import Event
from generalagent.terminal.page import Page


def show_remark(event: Event, page: Page) -> None:
    """Show what the agent itself has to say about an event, if anything."""
    line = remark(event)
    is_warning = isinstance(event, events.Notice) and event.warning
    is_alarming = is_warning or isinstance(event, events.Retrying)
    if line:
        page.paragraph(line, "yellow" if is_alarming else "dim")
