"""Adds the figures in a reply of the Python worker to the running action's result."""

import base64
from collections.abc import Mapping
from typing import Any

from generalagent.common.pictures import picture_from
from generalagent.errors import AgentError
from generalagent.runtime.capture import add_picture, write_output

_MOST_FIGURES = 8  # the worker keeps to this too, but a block can change the worker


def add_figures(reply: Mapping[str, Any]) -> None:
    """They come as bytes, so the host opens no path that a block could have chosen."""
    for number, encoded in enumerate(reply.get("figures", [])[:_MOST_FIGURES], 1):
        try:
            add_picture(picture_from(base64.b64decode(encoded), f"Figure {number}"))
        except (AgentError, TypeError, ValueError) as error:
            write_output(f"[A figure cannot be shown: {error}]\n")
