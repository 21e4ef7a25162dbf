"""Carries a question about a host from any thread to the user, but only while an action runs."""

import asyncio
import contextvars
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext, suppress

_MOST_WAITING = 10  # different hosts


class Attendance:
    """One running action. Its time limit stands still while the user is being asked."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.context = contextvars.copy_context()  # in which what an approver prints is not the action's output
        self.limit: asyncio.Timeout | None = None
        self.one_at_a_time = asyncio.Lock()
        self.tasks: list[asyncio.Task[None]] = []
        self.answers: dict[str, Future[bool]] = {}  # those that are awaited, by host
        self.allowed_late: list[str] = []
        self.failure: Exception | None = None  # the approver's

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        limit = self.limit
        due = limit.when() if limit and not limit.expired() else None
        if limit is None or due is None:
            yield
            return
        left = due - self.loop.time()
        limit.reschedule(None)
        try:
            yield
        finally:
            if self.limit:
                limit.reschedule(self.loop.time() + left)

    @contextmanager
    def limited_by(self, limit: asyncio.Timeout) -> Iterator[None]:
        self.limit = limit
        try:
            yield
        finally:
            self.limit = None


class Questions:
    def __init__(self, ask: Callable[[str], Awaitable[bool]], is_allowed: Callable[[str], bool]) -> None:
        self._ask = ask
        self._is_allowed = is_allowed
        self._lock = threading.Lock()
        self._attendance: Attendance | None = None
        self._turn = 0
        self._refused: set[str] = set()  # in that turn

    @asynccontextmanager
    async def attending(self, turn: int) -> AsyncIterator[Attendance]:
        """Around an action. Open questions are answered before it ends, or dropped if it is interrupted."""
        if turn != self._turn:
            self._turn = turn
            self._refused = set()
        attendance = Attendance()
        self._attendance = attendance
        was_interrupted = False
        try:
            yield attendance
        except asyncio.CancelledError:
            was_interrupted = True
            raise
        finally:
            with self._lock:
                self._attendance = None
            await self._end(attendance, waits=not was_interrupted)
        if attendance.failure:
            raise attendance.failure

    def alone(self) -> AbstractAsyncContextManager[None]:
        """Around a question of another kind that the action raises, so that the user has one at a time."""
        return self._attendance.one_at_a_time if self._attendance else nullcontext()

    def answer(self, host: str) -> bool:
        """Wait for the user's answer. With nobody to ask, it is no."""
        with self._lock:
            attendance = self._attendance
            if attendance is None or host in self._refused or _running_loop() is attendance.loop:
                return False
            if host not in attendance.answers:
                if len(attendance.answers) >= _MOST_WAITING:
                    return False
                attendance.answers[host] = Future()
                attendance.loop.call_soon_threadsafe(self._begin, attendance, host, context=attendance.context)
            answer = attendance.answers[host]
        return answer.result()

    def _begin(self, attendance: Attendance, host: str) -> None:
        if host in attendance.answers:
            attendance.tasks.append(asyncio.create_task(self._put(attendance, host)))

    async def _put(self, attendance: Attendance, host: str) -> None:
        async with attendance.one_at_a_time:
            try:
                with attendance.clock_stopped():
                    is_yes = self._is_allowed(host) or await self._ask(host)
            except Exception as error:
                attendance.failure = error
                is_yes = False
        with self._lock:
            if not is_yes:
                self._refused.add(host)
            elif self._attendance is not attendance:
                attendance.allowed_late.append(host)
            attendance.answers.pop(host).set_result(is_yes)

    async def _end(self, attendance: Attendance, waits: bool) -> None:
        try:
            if waits and attendance.answers:
                await asyncio.sleep(0)  # a question that has just come gets its task
                await asyncio.gather(*attendance.tasks)
        finally:
            for task in attendance.tasks:
                task.cancel()
            while attendance.answers:
                _, answer = attendance.answers.popitem()
                answer.set_result(False)
            await asyncio.gather(*attendance.tasks, return_exceptions=True)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    with suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None
