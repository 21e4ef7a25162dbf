"""The save protocol: the one place that decides when an action's result, files and state are written.

An action is open until all of that is stored. The workspace keeps it as `step`, with the stage that it has reached.
Each move to another stage is one transaction.

    none ──begin──▶ running ──finish──▶ ended ──────── a quick save ────────▶ none
                                          └──a slow save──▶ stored ──its end──▶ none

| Stage   | The result         | After a crash, `recover`                                                      |
|---------|--------------------|-------------------------------------------------------------------------------|
| running | there is none yet  | marks the action interrupted                                                  |
| ended   | is not shown yet   | marks it interrupted, and says that it ran to its end, and with what output   |
| stored  | is shown           | leaves it, and warns that the state is from before it                         |

Its changes to files are committed with its result, or else by `recover`. It stays `stored` after a failed save, or
while its files are owed, and the next save or turn finishes it. A message with several blocks stays `running` through
the saves between them. Old snapshots are pruned only while no action is open and no save is under way.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from generalagent.errors import WorkspaceError
from generalagent.events.types import FilesChanged, Notice
from generalagent.interpreter.session import Session
from generalagent.loop import recovery
from generalagent.loop.live_state import LiveState
from generalagent.loop.notes import Notes
from generalagent.messages import Message
from generalagent.runtime import host_signals
from generalagent.workspace.files.changes import outside_reach
from generalagent.workspace.files.git_store import Record
from generalagent.workspace.pruning import prune
from generalagent.workspace.workspace import State, Workspace

QUICK = 1.0  # seconds; a save that takes longer goes on behind the model's next reply
_LONG_COPY = 1.0  # seconds, after which the user is told why an action has not begun
_HEARTBEAT = 0.1  # seconds between the signs of life that are stored while an action runs
_PLACE = "place"  # a topic of notes


@dataclass(frozen=True)
class OpenAction:
    """An action of which something is not stored yet."""

    stage: Literal["running", "ended", "stored"]
    entry: int
    unsaved_since: int | None  # the oldest entry whose state is not stored; this one's, unless a save has failed
    files_owed: bool  # its changes to files are watched, and not stored
    alive: float  # when it was last known to run; a file that changed later was changed by someone else
    output: str = ""  # while it is `ended`


class Checkpoint:
    def __init__(self, workspace: Workspace, session: Session, live: LiveState, notes: Notes) -> None:
        self._workspace = workspace
        self._session = session
        self._live = live
        self._notes = notes
        self._open: OpenAction | None = None
        self._result: Message | None = None  # while the open action is `ended`
        self._collected: Record | None = None  # the action's changes to files, once they have been looked at
        self._has_collected = False
        self._heartbeat: asyncio.TimerHandle | None = None
        self._saving: asyncio.Task[None] | None = None
        self._coverage: str | None = None  # the last that was said
        self._turns_changes: list[Record] = []

    # Opening and closing

    def recover(self) -> None:
        """Load the saved state, say what is not as it was left, and finish the action that a crash cut short."""
        workspace = self._workspace
        self._notes.forget_shown()
        with self._notes.finding_out(_PLACE):
            recovery.describe_place(workspace, self._session)
        self._live.restore()
        with workspace.database.reading():
            stored = workspace.database.get("step")
            self._open = OpenAction(**stored) if stored else None
        self._recover_files()
        if self._open:
            self._report_crash(self._open)
        for message in recovery.unanswered(workspace):
            workspace.append(message)
        self._notes.show_warnings()

    def _report_crash(self, action: OpenAction) -> None:
        workspace = self._workspace
        entry = workspace.log.entry(action.entry)
        assert entry
        is_own_state_lost = action.stage == "stored" and action.unsaved_since is not None
        is_earlier_state_lost = action.unsaved_since not in (None, action.entry)
        with workspace.transaction(synced=True):
            if action.stage != "stored":
                output = action.output if action.stage == "ended" else None
                recovery.mark_interrupted(workspace, self._session, entry, output)
            if is_own_state_lost or is_earlier_state_lost:  # a result was shown without it
                self._session.tell(recovery.STATE_NOT_SAVED)
            workspace.database.put("step", None)
        self._open = None

    def close(self) -> None:
        """Give up a save that is under way, and make sure that what is stored is on the disk."""
        if self._saving and not self._saving.done():
            with suppress(RuntimeError):  # its event loop is closed
                self._saving.cancel()
        workspace = self._workspace
        if workspace.directory is None or workspace.database.was_moved:
            return
        is_in_project = workspace.directory.is_relative_to(workspace.root) and workspace.root.is_dir()
        if is_in_project or workspace.directory.parent.is_dir():  # otherwise all around it was deleted too
            self._revive(thorough=True)
        self._notes.store_refused()

    # A turn

    def begin_turn(self) -> None:
        self._turns_changes = []
        self._catch_up()
        self._notes.store_findings(besides=_PLACE)
        self._workspace.changes.begin_turn()

    async def end_turn(self, has_acted: bool) -> None:
        """Save, say which files the turn has changed, and prune."""
        await self._save_through_an_interruption()
        self._store_late_changes()
        paths = list(self._workspace.changes.net(self._turns_changes))
        outside = outside_reach(self._turns_changes)
        if paths or outside:
            self._session.bus.emit(FilesChanged(paths, outside))
        # A save that is under way, or has failed, has written chunks that no record names yet.
        if has_acted and self._open is None and self._saving is None:
            prune(self._workspace, self._session.settings.snapshot_mb * 1_000_000)

    async def _save_through_an_interruption(self) -> None:
        """It takes two interruptions to stop waiting, and even then the save goes on."""
        try:
            await self.save()
        except asyncio.CancelledError:
            self._session.bus.emit_aside(Notice("Still saving. Interrupt again to stop waiting for it.", warning=True))
            with suppress(asyncio.CancelledError):
                await self.save()

    # An action

    async def begin(self, placeholder: Message, watch_files: bool, begins_turn: bool) -> None:
        """Record that an action is about to run. Call `finish` however it ends."""
        await self.wait()
        self._revive()
        workspace = self._workspace
        if watch_files:
            await self._begin_watching(placeholder.action or placeholder.content)
        earlier = self._open.unsaved_since if self._open else None
        with workspace.transaction():
            entry = workspace.append(replace(placeholder, status="running"), begins_turn)
            action = OpenAction(
                "running", entry.id, unsaved_since=earlier or entry.id, files_owed=watch_files, alive=time.time()
            )
            self._put(action)
        self._open = action
        self._has_collected = False
        self._beat_later()

    async def finish(self, result: Message) -> None:
        """Store a cleaned result, with the state after it if that is quick. Show the result only after this."""
        assert self._open and self._heartbeat
        self._heartbeat.cancel()
        self._result = result
        self._open = replace(self._open, stage="ended", alive=time.time(), output=result.content)
        saving = self._start_saving()  # it gets going at the first `await`
        try:
            self._revive()
            with self._workspace.transaction():
                self._put(self._open)
            self._collect_files()
            await asyncio.wait([saving], timeout=QUICK)
        finally:
            if self._result:
                self._commit(state=None)
        if saving.done():
            await self.wait()

    def _beat_later(self) -> None:
        self._heartbeat = asyncio.get_running_loop().call_later(_HEARTBEAT, self._beat)

    def _beat(self) -> None:
        if self._open and self._open.files_owed:
            self._open = replace(self._open, alive=time.time())
            with suppress(WorkspaceError), self._workspace.transaction():  # `finish` will meet the same, and say so
                self._put(self._open)
            self._beat_later()

    async def _begin_watching(self, block: str) -> None:
        remark = asyncio.get_running_loop().call_later(_LONG_COPY, self._session.progress, "Copying files for undo")
        try:
            with self._workspace.database.explaining():
                coverage = await self._workspace.changes.begin(self._session.cwd, block)
        finally:
            remark.cancel()
        if coverage and coverage != self._coverage:
            self._coverage = coverage
            self._session.bus.emit(Notice(coverage))

    # Saving the state

    async def save(self) -> None:
        await self.wait()
        self._revive()  # an interpreter may count on the blobs that it stored before
        await asyncio.wait([self._start_saving()], timeout=QUICK)
        await self.wait()

    async def wait(self) -> None:
        """Let a save that is under way finish, and raise its error if it had one."""
        saving = self._saving
        if saving is None:
            return
        if not saving.done():
            self._session.progress("Saving state")
            await asyncio.wait([saving])
        self._saving = None
        if not saving.cancelled():
            saving.result()

    async def flush(self) -> None:
        """Between turns: bring the workspace up to date with what is live, if the disk allows."""
        with suppress(WorkspaceError):  # the turn has reported it, and the step stays on record
            await self.wait()
            if self._open and self._open.unsaved_since:
                await self.save()

    def _start_saving(self) -> asyncio.Task[None]:
        self._saving = asyncio.create_task(self._save())
        host_signals.postpone(self._saving)
        self._saving.add_done_callback(host_signals.release)
        return self._saving

    async def _save(self) -> None:
        state = await self._live.capture()
        if self._revive():
            self._session.tell(recovery.DELETED_DURING_SAVE)
        self._commit(state)

    def _commit(self, state: State | None) -> None:
        """Store in one transaction all that is at hand: the result, the changes to files, and the state."""
        workspace = self._workspace
        action = self._open
        if action is None and state == workspace.state:
            return
        following = self._open_after_commit(has_state=state is not None)
        with workspace.transaction(synced=state is not None):
            if action and self._result:
                workspace.store_images(self._result)
                workspace.log.update(action.entry, message=self._result)
            if action and self._collected:
                workspace.store_changes(action.entry, self._collected)
            if state is not None:
                workspace.store_state(state, since=action.unsaved_since if action else None)
            self._put(following)
        if self._has_collected:
            workspace.changes.release()
        if self._collected:
            self._turns_changes.append(self._collected)
        self._open = following
        self._result = None
        self._collected = None
        self._has_collected = False
        self._notes.store_refused()

    def _open_after_commit(self, has_state: bool) -> OpenAction | None:
        action = self._open
        if action is None:
            return None
        files_owed = action.files_owed and not self._has_collected
        if action.stage == "running":  # between two blocks of one message, or after a crash
            unsaved_since = action.entry if has_state else action.unsaved_since
            return replace(action, files_owed=files_owed, unsaved_since=unsaved_since)
        unsaved_since = None if has_state else action.unsaved_since
        if not (files_owed or unsaved_since):
            return None
        if self._result:
            action = replace(action, stage="stored", output="")
        return replace(action, files_owed=files_owed, unsaved_since=unsaved_since)

    def _put(self, action: OpenAction | None) -> None:
        self._workspace.database.put("step", dict(vars(action)) if action else None)

    # Changes to files

    def _collect_files(self) -> None:
        if self._open and self._open.files_owed:
            with self._workspace.database.explaining():
                self._collected = self._workspace.changes.collect()
            self._has_collected = True

    def _recover_files(self) -> None:
        """Store the changes that a crash or a full disk kept from being stored at the time."""
        workspace = self._workspace
        action = self._open
        if action is None or not action.files_owed:
            return
        if workspace.trusted and not self._has_collected:
            with workspace.database.explaining():
                self._collected = workspace.changes.collect(until=action.alive + 2 * _HEARTBEAT)
        self._has_collected = True
        self._commit(state=None)
        self._turns_changes = []  # they are an earlier turn's

    def _store_late_changes(self) -> None:
        """Some writes are found only by looking at every file, which is done once a turn."""
        if self._open is not None:
            return
        workspace = self._workspace
        with workspace.database.explaining():
            late = workspace.changes.end_turn(self._session.family.leaders)
        if late:
            workspace.add_changes_to_head(late)
            self._turns_changes.append(late)

    # Between turns

    def give_up_action(self) -> None:
        """Before the head moves: report an action whose state cannot be saved, which a redo must not hide."""
        if self._open:
            self._report_crash(self._open)

    async def settle(self) -> None:
        """Leave the workspace whole and up to date, so that it can be copied or moved through."""
        await self.flush()
        self._revive(thorough=True)
        self._catch_up()

    def _catch_up(self) -> None:
        self._revive()
        if self._result:
            self._commit(state=None)
        self._recover_files()
        if self._workspace.follow_project():
            self._live.restore(files_changed=True)
            self._session.tell(f"The project's folder is now {self._workspace.root}.", warning=False)

    def _revive(self, thorough: bool = False) -> bool:
        """Write the workspace again if its folder has been deleted, and say whether it had been."""
        was_deleted = self._workspace.revive(thorough)
        if was_deleted:
            self._session.tell(recovery.DELETED.format(directory=self._workspace.directory))
        return was_deleted
