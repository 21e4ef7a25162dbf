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
from generalagent.errors import AgentError
from generalagent.server import openapi, wire
from generalagent.server.completions import MODEL_NAME, chat_completions, completions
from generalagent.server.service import Service
from generalagent.tasks.runner import Report

Endpoint = Callable[[Service, Request], Awaitable[Response]]


async def _with_progress(request: Request, work: Callable[[Report], Awaitable[dict[str, Any]]]) -> Response:
    async def stream(send: wire.Send) -> None:
        send("result", await work(lambda kind, value: send("progress", {kind: value})))

    if wire.wants_events(request):
        return wire.as_events(stream)
    return wire.as_json(await wire.while_connected(request, work(lambda kind, value: None)))


async def run_task(service: Service, request: Request) -> Response:
    name, body = request.path_params["name"], await wire.read_body(request, wire.RunTask)
    code = service.project.runnable(name)
    arguments = service.arguments_for(code, body.args)

    async def work(report: Report) -> dict[str, Any]:
        return {"result": await service.run(name, code, arguments, report)}

    return await _with_progress(request, work)


async def run_adhoc(service: Service, request: Request) -> Response:
    body = await wire.read_body(request, wire.RunAdhoc)
    service.require_auto_run()
    return await _with_progress(request, lambda report: service.adhoc(body.input, report))


async def description(service: Service, request: Request) -> Response:
    return wire.as_json(openapi.describe(service.project))


async def models(service: Service, request: Request) -> Response:
    return wire.as_json(
        {"object": "list", "data": [{"id": MODEL_NAME, "object": "model", "created": 0, "owned_by": "you"}]}
    )


def application(service: Service, token: str) -> Starlette:
    def failure(error: Exception) -> Response:
        status, body = wire.describe(error)
        # OpenAI's clients would otherwise retry a 5xx, and run the tasks again.
        return wire.as_json(
            body, status, {"x-should-retry": "false"} | ({"WWW-Authenticate": "Bearer"} if status == 401 else {})
        )

    def guarded(path: str, method: str, endpoint: Endpoint) -> Route:
        async def handle(request: Request) -> Response:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
                return failure(wire.HttpError(401, "Send the server's token as: Authorization: Bearer TOKEN"))
            try:
                return await endpoint(service, request)
            except (ClientDisconnect, asyncio.CancelledError):  # the client has left, or the server is stopping
                return failure(wire.HttpError(503, "The request was stopped."))
            except Exception as error:
                return failure(error)

        return Route(path, handle, methods=[method])

    async def health(request: Request) -> Response:
        return wire.as_json({"status": "ok"})

    async def unrouted(request: Request, error: Any) -> Response:
        return failure(wire.HttpError(error.status_code, f"{error.detail}. GET /openapi.json lists the endpoints."))

    routes = [
        Route("/health", health),
        guarded("/openapi.json", "GET", description),
        guarded("/v1/models", "GET", models),
        guarded("/run_task/{name:path}", "POST", run_task),
        guarded("/run_adhoc", "POST", run_adhoc),
        guarded("/completions", "POST", completions),
        guarded("/v1/chat/completions", "POST", chat_completions),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: unrouted})


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise AgentError(f"Cannot listen on {host}:{port}: {cause(error)}. Choose another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited by each connection
    return listener


def serve(service: Service, token: str, listener: socket.socket) -> None:
    config = uvicorn.Config(
        application(service, token), log_level="warning", loop="asyncio", timeout_graceful_shutdown=10
    )
    uvicorn.Server(config).run([listener])
