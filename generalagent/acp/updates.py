"""The listener that turns an agent's events into the protocol's session updates."""

from dataclasses import replace

from acp import schema

from generalagent import events
from generalagent.acp.channel import Channel
from generalagent.acp.inert import inert
from generalagent.acp.reply_text import ReplyText
from generalagent.acp.tool_calls import ToolCall
from generalagent.agent import Agent
from generalagent.common.text import well_formed
from generalagent.events.plain_text import WHY_STOPPED, remark
from generalagent.interpreter.outline import StepOutline
from generalagent.messages import Usage

ActionEvent = events.ActionProposed | events.ActionStarted | events.ActionFinished
_NOT_FINISHED = "The turn ended before this was done."


class Updates:
    def __init__(self, agent: Agent, channel: Channel) -> None:
        self.calls: dict[str, ToolCall] = {}  # those that have not ended, by id
        self.usage = Usage()
        self._agent = agent
        self._channel = channel
        self._main_reply = ReplyText(agent.opens_action, channel.write)
        self._reply = self._main_reply
        self._sub_agent: ToolCall | None = None  # the call that handed over to the one at work
        self._plan: list[StepOutline] = []  # as the editor has it

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.ModelStarted() | events.Retrying():
                self._reply.release()
                self._end_paragraph()
                self.show_plan()
            case events.Text():
                self._reply.feed(event)
            case events.Reasoning():
                self._channel.think(event.text)
            case events.ModelFinished():
                self._reply.end()
                self.usage += event.usage
            case events.ActionProposed():
                self._proposed(event)
            case events.ActionStarted():
                self._started(event)
            case events.Output() if event.action_id in self.calls:
                self._add_output(self.calls[event.action_id], event.text)
            case events.ActionFinished():
                self._finished(event)
            case events.TurnFinished() if event.result.stop_reason in WHY_STOPPED:
                self._channel.say(WHY_STOPPED[event.result.stop_reason])
        if remark(event):
            self._channel.say(remark(event))

    def settle(self) -> None:
        """After any work: leave no call open, and say how things stand."""
        self._reply.release()
        for call in self.calls.values():
            if not call.is_question:
                self._channel.send(call.ending("interrupted", _NOT_FINISHED))
        self.calls.clear()
        self._sub_agent = None
        self._reply = self._main_reply
        for event in self._agent.take_notices():
            self(event)
        self.show_plan()
        self._show_usage()

    def show_plan(self) -> None:
        steps = self._agent.plan_steps()
        if steps == self._plan:
            return
        self._plan = steps
        entries = [
            schema.PlanEntry(content=inert(well_formed(step.text)), priority="medium", status=step.status)
            for step in steps
        ]
        self._channel.send(schema.AgentPlanUpdate(entries=entries))

    def _show_usage(self) -> None:
        context = self._agent.context_use()
        dollars = self._agent.cost
        cost = None if dollars is None else schema.Cost(amount=dollars, currency="USD")
        if context.limit:
            self._channel.send(schema.UsageUpdate(used=context.tokens, size=context.limit, cost=cost))

    def _end_paragraph(self) -> None:
        if self._sub_agent:
            self._sub_agent.add_output("\n\n")
        else:
            self._channel.end_paragraph()

    def _new_call(self, event: ActionEvent) -> ToolCall:
        self._reply.claim(event.input)
        call = ToolCall.of(self._agent, event.action_id, event.name, event.input, self._sub_agent is not None)
        self.calls[call.id] = call
        return call

    def _call_of(self, event: ActionEvent) -> ToolCall:
        """An action that was never proposed shows what was written."""
        if event.action_id in self.calls:
            return self.calls[event.action_id]
        call = self._new_call(event)
        call.show_input()
        if not call.is_question:
            self._channel.send(call.announcement())
        return call

    def _proposed(self, event: events.ActionProposed) -> None:
        """It is proposed again if an earlier action has changed what it would do."""
        is_new = event.action_id not in self.calls
        earlier = [call.given for call in self.calls.values() if is_new and call.name == event.name and call.is_diff]
        call = self._new_call(event)
        edit = self._agent.file_edit(event.name, event.input, earlier) if event.language == "diff" else None
        call.set_preview(event.preview, event.language, edit)
        if not call.is_question:
            self._channel.send(call.announcement() if is_new else call.progress())

    def _started(self, event: events.ActionStarted) -> None:
        call = self._call_of(event)
        call.has_started = True
        call.shows_output = event.display not in ("nothing", "question")
        edit = self._agent.file_edit(event.name, event.input) if call.is_diff else None
        if edit:  # other lines of the file may have changed since
            call.set_edit(edit)
        if event.display == "sub_agent":
            call.is_prose = True
            self._sub_agent = call
            self._reply = ReplyText(self._agent.opens_action, lambda text: self._add_output(call, text))
        if not call.is_question:
            self._channel.send(call.progress())

    def _add_output(self, call: ToolCall, text: str) -> None:
        if call.shows_output and not call.is_diff:
            call.add_output(text)
            self._channel.redraw(call.id, replace(call).progress)  # a copy, as another thread will read it

    def _finished(self, event: events.ActionFinished) -> None:
        call = self._call_of(event)
        del self.calls[call.id]
        if call is self._sub_agent:
            self._sub_agent = None
            self._reply = self._main_reply
        if not call.is_question:
            self._channel.send(call.ending(event.status, event.output, event.pictures))
        elif event.status == "done":
            self._channel.paragraph(event.output)
        self.show_plan()
