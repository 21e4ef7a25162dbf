"""The process that opens the project's files for undo. It answers a line of JSON with a line of JSON.

The first line is the set-up. Each later one names a public method of `KeeperTurns` or `KeeperMoves`, its arguments, and
whether to answer.
"""

import json
import os
import signal
import sqlite3
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from generalagent.errors import WorkspaceError
from generalagent.workspace.files.git_store import GitStore
from generalagent.workspace.files.keeper_turns import KeeperTurns
from generalagent.workspace.files.neighbours import Neighbours
from generalagent.workspace.files.watch import Scope

if TYPE_CHECKING:
    from generalagent.workspace.files.keeper_moves import KeeperMoves

_DEEPEST_RECURSION = 10_000  # folders can be nested 2,000 deep, and some code takes two calls for each


class Keeper:
    def __init__(self, scope: dict[str, Any], caches: list[str], cache_limit: int, meeting_place: str) -> None:
        self._scope = Scope(**scope)
        self._cache_limit = cache_limit
        self._store = GitStore(Path(self._scope.workspace, "history.git"))
        self._neighbours = Neighbours(Path(meeting_place))
        self._turns = KeeperTurns(self._scope, [Path(cache) for cache in caches], self._store, self._neighbours)

    def answer(self, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            part = self._turns if hasattr(self._turns, method) else self._moves
            return {"value": getattr(part, method)(**arguments)}
        except WorkspaceError as error:
            return {"refusal": str(error)}
        except OSError as error:
            return {"os_error": [error.errno, error.strerror or str(error)]}
        except sqlite3.Error as error:
            return {"os_error": [None, str(error)]}
        except ValueError as error:
            return {"damage": str(error)}
        except Exception:
            import traceback

            return {"refusal": f"Undo's helper process failed.\n{traceback.format_exc()}"}

    def close(self) -> None:
        self._turns.close(self._cache_limit)

    @cached_property
    def _moves(self) -> "KeeperMoves":
        from generalagent.workspace.files.keeper_moves import KeeperMoves

        scope = self._scope
        return KeeperMoves(scope.root, Path(scope.workspace), self._store, self._neighbours, scope.budget)


def _exit_if_orphaned(parent: int) -> None:
    if os.getppid() != parent:
        os._exit(0)


def main() -> None:
    """It ends when the agent does, as its input ends then."""
    setup = sys.stdin.buffer.readline()
    if not setup.endswith(b"\n"):
        return
    sys.setrecursionlimit(_DEEPEST_RECURSION)
    keeper = Keeper(**json.loads(setup))
    parent = os.getppid()
    signal.signal(signal.SIGALRM, lambda *_: _exit_if_orphaned(parent))
    with suppress(ConnectionError):
        for line in sys.stdin.buffer:
            if not line.endswith(b"\n"):
                break
            method, arguments, is_awaited = json.loads(line)
            period = 0.2 if method == "begin" else 0  # a first copy can take long, and is safe to cut short
            signal.setitimer(signal.ITIMER_REAL, period, period)
            answer = json.dumps(keeper.answer(method, arguments)).encode() + b"\n"
            signal.setitimer(signal.ITIMER_REAL, 0)
            while is_awaited and answer:
                answer = answer[os.write(0, answer) :]  # its input is a socket
    keeper.close()
    os._exit(0)  # freeing a large listing object by object would only keep the agent waiting
