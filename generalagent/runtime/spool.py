"""Keeps the end of what background jobs print, so that they never stall."""

import os
import select
import threading

from generalagent.runtime.pipes import BACKLOG

_KEPT = 64_000  # bytes
_PATIENCE = 0.05  # seconds after which the thread looks whether it is still wanted


class Spool:
    """A thread empties one pipe or terminal into it, until nobody can write there any more."""

    def __init__(self) -> None:
        self._kept = b""
        self._unseen = b""
        self._source: int | None = None
        self._lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        self._take()
        return self._source is not None

    @property
    def text(self) -> str:
        self._take()
        return self._kept.decode(errors="replace")

    def add_seen(self, text: str) -> None:
        with self._lock:
            self._kept = (self._kept + text.encode(errors="replace"))[-_KEPT:]

    def take_unseen(self) -> bytes:
        self._take()
        with self._lock:
            unseen = self._unseen
            self._unseen = b""
        return unseen

    def follow(self, source: int) -> None:
        """The descriptor must not block, and is the spool's own from now on."""
        self._source = source
        threading.Thread(target=self._keep_empty, args=(source,), daemon=True).start()

    def close(self) -> None:
        self._take()
        with self._lock:
            self._close()

    def _close(self) -> None:
        if self._source is not None:
            os.close(self._source)
        self._source = None

    def _take(self) -> None:
        with self._lock:
            data = None if self._source is None else read_ready(self._source)
            if data is None:
                self._close()
                return
            self._kept = (self._kept + data)[-_KEPT:]
            self._unseen = (self._unseen + data)[-BACKLOG:]

    def _keep_empty(self, source: int) -> None:
        watch = select.poll()
        watch.register(source, select.POLLIN)
        while self._source == source:
            watch.poll(_PATIENCE * 1000)
            self._take()


def read_ready(descriptor: int) -> bytes | None:
    """What can be read without waiting. None once there is no writer, which a terminal says with an error."""
    try:
        return os.read(descriptor, 1 << 20) or None
    except BlockingIOError:
        return b""
    except OSError:
        return None
