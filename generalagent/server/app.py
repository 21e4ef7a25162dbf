"""The routes, the bearer token, and the listening socket."""

import asyncio
import hmac
import socket
from collections.abc import Awaitable, Callable
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from generalagent.common.fileio import cause
from generalagent.common.masking import Secrets
from generalagent.errors import AgentError
from generalagent.server import openai_api, openapi
from generalagent.server.bodies import RunAdhoc, RunTask, read_body
from generalagent.server.completions import completions
from generalagent.server.errors import HttpError
from generalagent.server.responses import Send, as_accepted, as_failure, as_json
from generalagent.server.service import Service
from generalagent.tasks.runner import Report

Endpoint = Callable[[Service, Request], Awaitable[Response]]


async def run_task(service: Service, request: Request) -> Response:
    name = request.path_params["name"]
    body = await read_body(request, RunTask)
    code = service.project.runnable(name)
    if isinstance(body.args, dict):
        arguments = code.parameters.convert(named=body.args)
    else:
        arguments = code.parameters.convert(positional=body.args)

    async def work(send: Send) -> dict[str, Any]:
        return await service.run(name, code, arguments, _as_progress(send))

    return await as_accepted(request, work, service.secrets)


async def run_adhoc(service: Service, request: Request) -> Response:
    body = await read_body(request, RunAdhoc)
    service.require_auto_run()
    return await as_accepted(request, lambda send: service.adhoc(body.input, _as_progress(send)), service.secrets)


def _as_progress(send: Send) -> Report:
    return lambda kind, value: send("progress", {kind: value})


async def description(service: Service, request: Request) -> Response:
    return as_json(openapi.describe(service.project))


async def _health(request: Request) -> Response:
    return as_json({"status": "ok"})


async def _unrouted(request: Request, error: Any) -> Response:
    message = f"{error.detail}. GET /openapi.json lists the endpoints."
    return as_failure(HttpError(error.status_code, message), Secrets())


def _has_token(request: Request, token: str) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token.encode())


def application(service: Service, token: str) -> Starlette:
    def guarded(path: str, method: str, endpoint: Endpoint) -> Route:
        async def handle(request: Request) -> Response:
            if not _has_token(request, token):
                return as_failure(
                    HttpError(401, "Send the server's token as: Authorization: Bearer TOKEN"), service.secrets
                )
            try:
                return await endpoint(service, request)
            except (ClientDisconnect, asyncio.CancelledError):  # the client has left, or the server is stopping
                return as_failure(HttpError(503, "The request was stopped."), service.secrets)
            except Exception as error:
                return as_failure(error, service.secrets)

        return Route(path, handle, methods=[method])

    routes = [
        Route("/health", _health),
        guarded("/openapi.json", "GET", description),
        guarded("/v1/models", "GET", openai_api.models),
        guarded("/run_task/{name:path}", "POST", run_task),
        guarded("/run_adhoc", "POST", run_adhoc),
        guarded("/completions", "POST", completions),
        guarded("/v1/chat/completions", "POST", openai_api.chat_completions),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _unrouted})


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise AgentError(f"Cannot listen on {host}:{port}: {cause(error)}. Choose another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited by each connection
    return listener


def serve(service: Service, token: str, listener: socket.socket) -> None:
    app = application(service, token)
    config = uvicorn.Config(app, log_level="warning", loop="asyncio", timeout_graceful_shutdown=10)
    uvicorn.Server(config).run([listener])
