"""The OpenAPI description, with a path for each compiled task."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic.json_schema import models_json_schema

from generalagent.errors import AgentError
from generalagent.server import bodies
from generalagent.tasks.project import Project


@dataclass(frozen=True)
class _Post:
    path: str
    summary: str
    body: type[bodies.Strict]


_POSTS = [
    _Post("/run_task/{name}", "Run a compiled task.", bodies.RunTask),
    _Post("/run_adhoc", "Compile a description and run it once. Needs --auto-run.", bodies.RunAdhoc),
    _Post("/completions", "Chat with an agent that has the tasks as tools.", bodies.Completion),
    _Post("/v1/chat/completions", "The same, for OpenAI's clients.", bodies.OpenAICompletion),
]
_NAME_PARAMETER = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
_HEALTH = {"get": {"summary": "Whether it is up.", "security": [], "responses": {"200": {"description": "It is."}}}}
_OBJECT = {"schema": {"type": "object"}}
_RESPONSES = {
    "200": {
        "description": "The result, or its events.",
        "content": {"application/json": _OBJECT, "text/event-stream": {}},
    },
    "default": {"description": "An error, with error.message.", "content": {"application/json": _OBJECT}},
}


def describe(project: Project) -> dict[str, Any]:
    references, shared = models_json_schema(
        [(post.body, "validation") for post in _POSTS], ref_template="#/components/schemas/{model}"
    )
    paths = {post.path: _operation(post.summary, references[post.body, "validation"]) for post in _POSTS}
    paths["/run_task/{name}"]["parameters"] = [_NAME_PARAMETER]
    paths["/health"] = _HEALTH
    for name in project.names():
        with suppress(AgentError):  # a task that cannot run has no path
            paths[f"/run_task/{name}"] = _task_operation(project, name)
    return {
        "openapi": "3.1.0",
        "info": {"title": project.folder.name, "version": "1"},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": shared["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _task_operation(project: Project, name: str) -> dict[str, Any]:
    by_name = project.runnable(name).parameters.schema
    arguments = {"anyOf": [by_name, {"type": "array"}]}
    return _operation(project.description(name), {"type": "object", "properties": {"args": arguments}})


def _operation(summary: str, schema: dict[str, Any]) -> dict[str, Any]:
    body = {"content": {"application/json": {"schema": schema}}}
    return {"post": {"summary": summary, "requestBody": body, "responses": _RESPONSES}}
