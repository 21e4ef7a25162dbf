"""A chat in the browser, whose actions are approved there: later, and even after a restart.

Each request opens the workspace and closes it again, so the server keeps nothing in memory. It needs the extra `serve`.
"""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl

import jinja2
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from generalagent import Agent
from generalagent.approval import later
from generalagent.common.text import visible
from generalagent.errors import AgentError

PATH = f"/{secrets.token_urlsafe(16)}"  # so that no other site or user can post here
PAGE = jinja2.Environment(autoescape=True).from_string("""<!doctype html><title>Chat</title>
{% for message in messages if not message.waits_as %}<h4>{{ message.name or message.role }}</h4>
<pre>{{ message.content }}</pre>{% endfor %}
{% if action %}<form method="post"><h4>Run this?</h4><pre>{{ preview }}</pre>
<input type="hidden" name="action" value="{{ action.id }}">
<button name="answer" value="yes">Yes</button> <button name="answer" value="no">No</button></form>{% endif %}
<form method="post"><input name="message" size="60" autofocus> <button>Send</button></form>""")
one_at_a_time = asyncio.Lock()


@asynccontextmanager
async def opened() -> AsyncIterator[Agent]:
    async with one_at_a_time, Agent.default("web-workspace", approve=later) as agent:
        yield agent


async def show(request: Request) -> Response:
    async with opened() as agent:
        action = await agent.pending()
        preview = visible(action.preview) if action else ""
        return HTMLResponse(PAGE.render(messages=agent.messages, action=action, preview=preview))


async def take(request: Request) -> Response:
    form = dict(parse_qsl((await request.body()).decode()))
    try:
        async with opened() as agent:
            if "action" in form:
                await agent.decide(form["action"], form.get("answer") == "yes")
            elif "message" in form:
                await agent.run(form["message"], None)
    except AgentError as error:
        return PlainTextResponse(str(error), 409)
    return RedirectResponse(PATH, 303)


listener = socket.create_server(("127.0.0.1", 0))
print(f"Open http://127.0.0.1:{listener.getsockname()[1]}{PATH}", flush=True)
app = Starlette(routes=[Route(PATH, show), Route(PATH, take, methods=["POST"])])
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
