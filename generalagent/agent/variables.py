"""Passing values to and from the Python that runs an agent's blocks."""

import keyword
from typing import Any

from generalagent.agent.core import Core
from generalagent.interpreter import defaults
from generalagent.messages import Message


class Variables(Core):
    async def set_variables(self, /, **values: Any) -> None:
        """Give blocks a copy of each value. It is saved and undone as a turn of its own, and the model is told."""
        for name in values:
            if not name.isidentifier() or keyword.iskeyword(name):
                raise ValueError(f"{name!r} cannot be the name of a Python variable.")
        python = defaults.python_of(self._lineup)
        if not values:
            return
        listing = ", ".join(f"{name} ({type(value).__name__})" for name, value in values.items())
        note = Message("user", f"The program has set these Python variables: {listing}.", "note")
        async with self._work.holding():
            await self._checkpoint.wait()
            await python.offer(values)
            self._checkpoint.begin_turn()
            async with self._loop.actions.recorded(note, changes_files=False, begins_turn=True) as recording:
                recording.message = Message("user", "The program failed to set Python variables.", "note")
                await python.assign()
                recording.message = note
            await self._checkpoint.end_turn(has_acted=True)

    async def get_variable(self, name: str) -> Any:
        """A copy of a Python variable's value. Raises KeyError if there is none of that name."""
        python = defaults.python_of(self._lineup)
        async with self._work.holding():
            await self._checkpoint.wait()
            return await python.value_of(name)
