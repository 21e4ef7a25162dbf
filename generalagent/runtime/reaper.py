"""Finds and ends an agent's descendants. Run as a script, it does so after the agent has died."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

import psutil

_GRACE = 0.4  # seconds in which a process may stop by itself
_PATIENCE = 3  # seconds after which the reaper gives up


def members(marker: str, leaders: Mapping[int, float], ignore: Collection[int] = ()) -> list[psutil.Process]:
    """The processes in the sessions of `leaders` (id: start time), or with `marker` in their environment.

    The session finds a process that cleared its environment, and the marker finds a daemon that left the session.
    """
    sessions = {pid for pid, started in leaders.items() if not _is_reused(pid, started)}
    found = []
    for pid in psutil.pids():
        if pid in ignore or pid == os.getpid():
            continue
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            ours = os.getsid(pid) in sessions or marker in process.environ()
            if ours and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def _is_reused(pid: int, started: float) -> bool:
    """Whether an id now belongs to another process than the one that was started then."""
    try:
        return abs(psutil.Process(pid).create_time() - started) > 2
    except psutil.Error:
        return False


def end(find: Callable[[], list[psutil.Process]]) -> None:
    """Ask the processes to stop, then make them. It looks again each round, since they may be forking."""
    began = time.monotonic()
    asked: set[int] = set()
    while True:
        processes = find()
        waited = time.monotonic() - began
        if not processes or waited >= _PATIENCE:
            return
        for process in processes:
            with suppress(psutil.Error):
                if waited > _GRACE:
                    process.kill()
                elif process.pid not in asked:
                    process.terminate()
                    asked.add(process.pid)
        time.sleep(0.002 + waited / 10)


def _clear_up(marker: str, scratch: str, *records: str) -> None:
    """End a dead agent's family and remove its scratch folder. Each record is a leader's "id:start time"."""
    leaders = {}
    for record in records:
        number, _, time_text = record.partition(":")
        leaders[int(number)] = float(time_text)
    # The leaders go first, so that no block goes on to its next command when its child ends.
    for pid, started in leaders.items():
        if not _is_reused(pid, started):
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
    end(lambda: members(marker, leaders))
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _clear_up(*sys.argv[1:])
