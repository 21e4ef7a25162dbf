"""`generalagent acp`: serves an editor over the Agent Client Protocol."""

from typing import Any

import click

from generalagent.cli.run import agent_options
from generalagent.errors import AgentError


@click.command()
@agent_options
def acp(**options: Any) -> int:
    """Serve an editor over the Agent Client Protocol, on stdio."""
    import asyncio
    import gc
    from contextlib import ExitStack
    from importlib.util import find_spec

    if not find_spec("acp"):
        raise AgentError("Editors need the acp extra. In the project's clone: pip install '.[acp]'")
    from generalagent.acp.stdio import take_stdio

    pipes = take_stdio()
    from generalagent.acp.server import serve
    from generalagent.cli.editor_projects import EditorProjects
    from generalagent.cli.run_options import AgentOptions
    from generalagent.cli.start import until_terminated

    gc.freeze()
    gc.enable()
    with ExitStack() as signals:
        return asyncio.run(until_terminated(serve(pipes, EditorProjects(AgentOptions(**options))), signals))
