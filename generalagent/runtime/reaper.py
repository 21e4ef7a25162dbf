"""Finds and ends an agent's descendants. Run as a script, it does so after the agent has died."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

import psutil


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
    try:
        return abs(psutil.Process(pid).create_time() - started) > 2
    except psutil.Error:
        return False


def end(find: Callable[[], list[psutil.Process]]) -> None:
    """Ask the processes to stop, then make them. It looks again each round, since they may be forking."""
    began = time.monotonic()
    asked: set[int] = set()
    while (processes := find()) and (waited := time.monotonic() - began) < 3:
        for process in processes:
            with suppress(psutil.Error):
                if waited > 0.4:
                    process.kill()
                elif process.pid not in asked:
                    process.terminate()
                    asked.add(process.pid)
        time.sleep(0.002 + waited / 10)


if __name__ == "__main__":
    _, family, scratch, *pairs = sys.argv
    heads = {int(pid): float(started) for pid, started in (pair.split(":") for pair in pairs)}
    for head in heads:  # first, so that no block goes on to its next command when its child ends
        if not _is_reused(head, heads[head]):
            with suppress(OSError):
                os.kill(head, 9)
    end(lambda: members(family, heads))
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
