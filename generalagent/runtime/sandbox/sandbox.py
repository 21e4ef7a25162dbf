"""An agent's sandbox: it keeps a box running with the right bounds, and starts processes in it."""

import asyncio
import contextvars
import os
import shutil
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from generalagent.common.credentials import usual_credential_stores
from generalagent.common.masking import Secrets
from generalagent.errors import SandboxError
from generalagent.runtime import exposure, host_code
from generalagent.runtime.pythons import Python
from generalagent.runtime.sandbox import bubblewrap, caches, places
from generalagent.runtime.sandbox.allowances import Allowances
from generalagent.runtime.sandbox.bounds import Access, Bounds, Covers
from generalagent.runtime.sandbox.box import Box, BoxGoneError, ConfinedChild
from generalagent.runtime.sandbox.gateway import Gateway, with_proxy
from generalagent.runtime.sandbox.git_folders import repository_around
from generalagent.runtime.sandbox.launcher import can_block_sockets
from generalagent.runtime.sandbox.network import Network, current_network
from generalagent.runtime.sandbox.ports import local_ports_in
from generalagent.runtime.sandbox.questions import Attendance

# These name the host's sockets and folders, which cannot be reached.
_USELESS_VARIABLES = ("SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")
_CERTIFICATES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
)
_MOST_NEWS = 20


@dataclass(frozen=True)
class Setting:
    """What a sandbox is made for."""

    project: Path
    python: Python
    scratch: Path  # the agent's temporary folder
    secrets: Secrets
    ask_for_host: Callable[[str], Awaitable[bool]]  # asks the user, and remembers a yes in `Sandbox.allowances`
    tell: Callable[[str], None]  # says something to the user and the model
    caches: Path  # for packages
    endpoints: Sequence[str] = ()  # settings that may name a port of this machine, which no server inside gets
    hidden: Sequence[Path] = ()  # such as the workspace
    visible: Sequence[Path] = ()  # such as the workspace's folder of long outputs


class Sandbox:
    """Raises SandboxError if it cannot start. Nothing ever runs unconfined in its place."""

    def __init__(self, setting: Setting, allowances: Allowances) -> None:
        self.setting = setting
        self.allowances = allowances
        if Path.home().resolve().is_relative_to(setting.project):
            raise SandboxError(f"undo cannot cover all of {setting.project}. Start in a project's folder")
        self._program = bubblewrap.find_program(setting.project)
        self._blocks_sockets = can_block_sockets()
        self._folder = Path(os.path.realpath(setting.scratch)) / "sandbox"
        self.wanted: Covers = {}
        self._covered: dict[tuple[Path, str], int] = {}  # the inode that each cover lies on
        self._prepared_for: object = None
        self._box: Box | None = None
        self._exposed = ExitStack()
        self._own_code = host_code.own_folders()
        self._needed = places.real(places.needed_folders(setting.python))  # once, since a block can change the links
        self.git_folders, self._working_trees = repository_around(setting.project)
        self._gateway: Gateway | None = None
        self._news: deque[str] = deque(maxlen=_MOST_NEWS)  # from other threads, to be told
        self._loop: asyncio.AbstractEventLoop | None = None  # the latest action's
        self.network = Network(lambda: self.allowances.hosts, setting.ask_for_host)
        self._certificates = _certificate_files(setting.project)
        self.bounds = self._bounds()
        self._start()

    @property
    def exchange(self) -> Path:
        """A folder that both sides can write. The host must take all that is in it for a trap."""
        return self._folder / "exchange"

    @property
    def offered(self) -> Path:
        """A folder that the host writes, and that can be read inside."""
        return self._folder / "offered"

    @property
    def box(self) -> Box:
        if self._box is None or not self._box.is_running:
            return self._start()
        return self._box

    def access(self, path: Path) -> Access:
        return self.bounds.access(path, self.wanted)

    def prepare(self, covers: Covers) -> None:
        """Call it before each action, with what to cover in the project. A file that is replaced loses its cover."""
        self.wanted = covers
        if self._circumstances() != self._prepared_for:
            self._bring_up_to_date()
            self._prepared_for = self._circumstances()

    def _circumstances(self) -> object:
        """While these stay the same, so do the bounds and the covers. They are much quicker to find."""
        inodes = {path: _inode(path) for path in (*self.wanted, *self.bounds.rules)}
        stores = [store for store in usual_credential_stores() if os.access(store, os.F_OK)]
        sockets = [] if self._blocks_sockets else places.hosts_sockets()
        inodes |= {path: _inode(path) for path in (*places.real(stores), *sockets)}
        return dict(self.wanted), self.allowances, inodes, places.mounts_of(self.box.pid)

    def _bring_up_to_date(self) -> None:
        bounds = self._bounds()
        is_outdated = bounds != self.bounds or _inode(bounds.project) != self._project_inode
        self.bounds = bounds
        covers = self._all_covers()
        self._forget_lost_covers()
        is_outdated |= any(self._is_needless(path, how, covers) for path, how in self._covered)
        new = [(path, how) for path, how in covers.items() if self._covered.get((path, how)) != _inode(path)]
        if not is_outdated and (not new or self.box.cover([(str(path), how) for path, how in new])):
            self._note_covered(covers)
            return
        self._start()
        self.setting.tell("The sandbox was started again, with new bounds. Its background jobs have ended.")

    @asynccontextmanager
    async def attending(self, turn: int) -> AsyncIterator[Attendance]:
        """Around an action, during which the user can be asked about hosts. A no holds for its `turn`."""
        self._loop = asyncio.get_running_loop()
        token = current_network.set(self.network)
        attendance = None
        try:
            async with self.network.questions.attending(turn) as attendance:
                yield attendance
        finally:
            current_network.reset(token)
            for host in attendance.allowed_late if attendance else ():
                self._news.append(f"The user allowed {host} after the block had ended. It can be tried again.")
            if self._gateway:
                self._gateway.ports.look()
            self.tell_news()

    def tell_news(self) -> None:
        """Tell what has happened in the background, such as that a server can be opened."""
        while self._news and self._box:
            self.setting.tell(self._news.popleft())

    def spawn(
        self, command: Sequence[str], environment: Mapping[str, str], cwd: Path, streams: Sequence[int]
    ) -> ConfinedChild:
        variables = self.setting.secrets.without_any(environment, keep=self.allowances.variables)
        variables = {name: value for name, value in variables.items() if name not in _USELESS_VARIABLES}
        variables = caches.with_caches(with_proxy(variables), self._caches)
        variables |= {"TMPDIR": "/tmp", "GENERALAGENT_SANDBOXED": "1"}
        return self.box.spawn(command, variables, cwd, streams)

    def close(self) -> None:
        self._stop()
        caches.trim(self._caches)

    @property
    def _caches(self) -> Path:
        return Path(os.path.realpath(self.setting.caches.parent), self.setting.caches.name)

    def _announce(self, text: str) -> None:
        self._news.append(text)
        if self._loop:
            with suppress(RuntimeError):  # it is closed, so the news waits for the next turn
                self._loop.call_soon_threadsafe(self.tell_news, context=contextvars.Context())

    def _reserved_ports(self) -> set[int]:
        return local_ports_in([*self.setting.endpoints, *self.allowances.hosts, *os.environ.copy().values()])

    def _stop(self) -> None:
        if self._gateway:
            self._gateway.close()
        self._gateway = None
        if self._box:
            self._box.close()
        self._box = None
        self._exposed.close()

    def _bounds(self) -> Bounds:
        setting = self.setting
        for folder in (self.exchange, self.offered, self._caches, *setting.visible):
            if not folder.exists():
                folder.mkdir(parents=True)
        shown = [*setting.visible, *self._working_trees, *self._certificates, *self._needed]
        return Bounds(
            setting.project,
            writable=places.real([self.exchange, self._caches, *self.git_folders, *self.allowances.folders]),
            hidden=places.real([*places.hidden_folders(), *setting.hidden, setting.scratch]),
            visible=places.real([self.offered, *shown]),
        )

    def _all_covers(self) -> Covers:
        """Outer paths come first. What is hidden already needs no cover, and must not be shown by one."""
        secret = [*places.credential_stores(), *([] if self._blocks_sockets else places.hosts_sockets())]
        wanted: Covers = {**self.wanted, **self._covers_of_our_code(), **dict.fromkeys(secret, "hidden")}
        covers: Covers = {}
        for path, how in sorted(wanted.items()):
            access = self.bounds.access_by_rules(path, covers)
            is_needed = access == "writable" or (how == "hidden" and access == "read-only")
            if is_needed and os.path.lexists(path) and os.path.realpath(path) == str(path):
                covers[path] = how
        return covers

    def _covers_of_our_code(self) -> Covers:
        """The folders around it are pinned, or it could be moved away and replaced."""
        tops = (self.bounds.project, *self.bounds.writable)
        own = [each for each in self._own_code if any(top in each.parents for top in tops)]
        around = [parent for each in own for parent in each.parents if any(top in parent.parents for top in tops)]
        covers: Covers = {folder: self.wanted.get(folder, "pinned") for folder in around}
        return covers | dict.fromkeys(own, "read-only")

    def _note_exposure(self) -> None:
        folders = [self.bounds.project, *places.real(self.allowances.folders)]
        host_code.guard_imports(folders)
        try:
            exposure.expose(folders, self._exposed)
        except OSError as error:
            raise SandboxError(f"{error.filename} cannot be written ({error.strerror})") from error

    def _forget_lost_covers(self) -> None:
        """A cover goes with its file, and the next file at that path often gets the same inode."""
        if self._covered:
            mounted = places.mount_points(self.box.pid)
            self._covered = {cover: inode for cover, inode in self._covered.items() if str(cover[0]) in mounted}

    def _is_needless(self, path: Path, how: str, covers: Covers) -> bool:
        """Whether a cover still lies on what may be written by now. Only a new start takes it off."""
        if how != "read-only" or path in covers or self._covered[path, how] != _inode(path):
            return False
        return self.bounds.access_by_rules(path, covers) == "writable"

    def _note_covered(self, covers: Covers) -> None:
        self._covered = {(path, how): _inode(path) for path, how in covers.items()}

    def _start(self) -> Box:
        self._stop()
        self._note_exposure()
        for old in self._folder.glob("tmp-*"):  # links in it could lead bubblewrap astray, so each start has its own
            shutil.rmtree(old, ignore_errors=True)
        self.temporary = Path(tempfile.mkdtemp(prefix="tmp-", dir=self._folder))
        covers = self._all_covers()
        self._note_covered(covers)
        self._project_inode = _inode(self.bounds.project)
        try:
            self._box = Box(
                bubblewrap.command(self._program, self.bounds, covers, self.temporary), self._blocks_sockets
            )
        except BoxGoneError as error:
            raise bubblewrap.explained(str(error)) from error
        except OSError as error:
            raise SandboxError(f"{self._program} cannot be run ({error.strerror})") from error
        self._gateway = Gateway(self._box, self.network, self._reserved_ports, self._announce)
        return self._box


def _certificate_files(project: Path) -> list[Path]:
    """The user's own authorities. A path in the project shows anyway, and could be made a link to anything."""
    named = [Path(os.path.abspath(os.environ[name])) for name in _CERTIFICATES if os.environ.get(name)]
    return [path for path in named if path.is_file() and not path.parent.resolve().is_relative_to(project)]


def _inode(path: Path) -> int:
    with suppress(OSError):
        return path.lstat().st_ino
    return 0
