"""The OpenAPI description, with a path for each compiled task."""

from contextlib import suppress
from typing import Any

from pydantic.json_schema import models_json_schema

from generalagent.errors import AgentError
from generalagent.server import wire
from generalagent.tasks.project import Project

_POSTS: dict[str, tuple[str, type[wire.Strict]]] = {
    "/run_task/{name}": ("Run a compiled task.", wire.RunTask),
    "/run_adhoc": ("Compile a description and run it once. Needs --auto-run.", wire.RunAdhoc),
    "/completions": ("Chat with an agent that has the tasks as tools.", wire.Completion),
    "/v1/chat/completions": ("The same, for OpenAI's clients.", wire.OpenAICompletion),
}
_OBJECT = {"schema": {"type": "object"}}
_RESPONSES = {
    "200": {
        "description": "The result, or its events.",
        "content": {"application/json": _OBJECT, "text/event-stream": {}},
    },
    "default": {"description": "An error, with error.message.", "content": {"application/json": _OBJECT}},
}


def _post(summary: str, schema: dict[str, Any]) -> dict[str, Any]:
    body = {"content": {"application/json": {"schema": schema}}}
    return {"post": {"summary": summary, "requestBody": body, "responses": _RESPONSES}}


def describe(project: Project) -> dict[str, Any]:
    template = "#/components/schemas/{model}"
    refs, shared = models_json_schema([(kind, "validation") for _, kind in _POSTS.values()], ref_template=template)
    paths = {path: _post(summary, refs[kind, "validation"]) for path, (summary, kind) in _POSTS.items()}
    paths["/run_task/{name}"]["parameters"] = [
        {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
    ]
    paths["/health"] = {
        "get": {"summary": "Whether it is up.", "security": [], "responses": {"200": {"description": "It is."}}}
    }
    for name in project.names():
        with suppress(AgentError):
            arguments = {"anyOf": [project.runnable(name).parameters.schema, {"type": "array"}]}
            paths[f"/run_task/{name}"] = _post(
                project.description(name), {"type": "object", "properties": {"args": arguments}}
            )
    return {
        "openapi": "3.1.0",
        "info": {"title": project.folder.name, "version": "1"},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": shared["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
