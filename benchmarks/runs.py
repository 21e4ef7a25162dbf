"""Each function runs one agent once against the scripted server, checks that it did the work, and gives a figure."""

import os
import shutil
import subprocess
import time
from contextlib import chdir, contextmanager, nullcontext, suppress

import pexpect
import psutil

from benchmarks.common import scratch
from tests.support.server import ModelServer, Say

STEPS = 30
END = "Finished"
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
FOLDERS = 500


class NotCoveredError(Exception):
    """Undo did not bring the project's files back, so the run's time says nothing about watching them."""


class Project:
    """Small source files, spread over up to 500 folders. It is made once, and every run leaves it as it was."""

    def __init__(self, folder, files):
        self.folder = folder
        self.probes = {}  # the last file of each folder, and its content
        for number in range(files):
            path = folder / f"d{number % FOLDERS}" / f"{number}.py"
            content = f"n = {number}\n" * 100
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
            if number >= files - FOLDERS:
                self.probes[path] = content

    def overwriting(self, paths):
        """A shell command that overwrites some of the probes."""
        names = " ".join(str(path.relative_to(self.folder)) for path in paths)
        return f"for name in {names}; do echo changed > $name; done"

    def changed(self):
        return [path for path, content in self.probes.items() if path.read_text() != content]

    def reset(self):
        for path in self.changed():
            path.write_text(self.probes[path])

    def check_undo(self, peer, paths):
        """The last run must have overwritten `paths`. If the agent has undo, that must bring them all back."""
        try:
            assert self.changed() == paths, f"{peer.name} did not overwrite the files"
            if peer.has_undo:
                subprocess.run([peer.program, "undo"], check=True, **QUIET)
                if lost := self.changed():
                    raise NotCoveredError(f"undo left {len(lost)} of {len(paths)} files changed")
        finally:
            self.reset()


@contextmanager
def staged(peer, *replies, project=None):
    with scratch(), chdir(project.folder) if project else nullcontext(), ModelServer() as server:
        os.environ.pop("VIRTUAL_ENV", None)
        os.environ.update(peer.environment(server.url), TERM="xterm-256color")
        server.say(*replies)
        server.is_aside = peer.is_aside
        server.strict = False
        yield server
        assert not server.script, f"{peer.name} stopped with {len(server.script)} replies to go"


def whole_run(command, shows=END):
    began = time.perf_counter()
    done = subprocess.run(command, start_new_session=True, check=True, **QUIET)
    assert shows.encode() in done.stdout, f"{command[0]} never showed {shows}"
    return time.perf_counter() - began


def peak_memory(command):
    """Megabytes, of the process and its children together, sampled every few milliseconds."""
    peak = 0
    with psutil.Popen(command, start_new_session=True, **QUIET | {"stdout": subprocess.DEVNULL}) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            time.sleep(0.003)
    assert process.returncode == 0
    return peak / 1e6


def in_terminal(command, until):
    began = time.perf_counter()
    with pexpect.spawn(str(command[0]), command[1:], timeout=300, maxread=1 << 16, searchwindowsize=5000) as child:
        child.expect(until)
        if until == END:
            child.expect(pexpect.EOF)
        seconds = time.perf_counter() - began
    assert until != END or child.exitstatus == 0
    return seconds


@contextmanager
def settled(peer, *replies):
    """Staged, in a home where the agent has run before. Some spend much of their first run on setting it up."""
    with staged(peer, *peer.answer(END), *replies) as server:
        whole_run(peer.command())
        yield server


def one_shot(peer, measure=whole_run):
    with settled(peer, *peer.answer(END)):
        return measure(peer.command())


def help_text(peer):
    with staged(peer):
        return whole_run([peer.program, "--help"], "Usage")


def prompt_ready(peer):
    with staged(peer):
        return in_terminal([peer.program], r">(?s:.*)tokens")


def step(peer, number, kind="shell"):
    """A reply whose action prints `proof(number)`, which is not in its code."""
    if kind == "shell":
        return peer.shell(f"echo ran-$(({number} * 1009))-ok")
    return peer.python_step(f"x = {number} * 1009; print('ran-' + str(x) + '-ok')")


def proof(number):
    return f"ran-{number * 1009}-ok"


def steps(peer, kind="shell", count=STEPS, project=None, total=False, first=False, sandboxed=False):
    """The mean time from one request to the next, leaving out the first step, in which children start."""
    replies = [step(peer, number, kind) for number in range(count + 1)]
    if sandboxed:  # after the timed steps
        replies.append(peer.shell("echo in-$(readlink /proc/self/ns/mnt)"))
    probes = list(project.probes) if project and peer.has_undo else []
    if probes:  # after the timed steps
        replies.append(peer.shell(project.overwriting(probes)))
    with staged(peer, *replies, *peer.answer(END), project=project) as server:
        whole_run(peer.sandboxed_command() if sandboxed else peer.command(tools=True))
        history = server.last
        if sandboxed:
            assert "in-mnt:" in history, f"{peer.name} did not say where it ran"
            assert os.readlink("/proc/self/ns/mnt") not in history, f"{peer.name} ran with no sandbox"
        missing = [number for number in range(count + 1) if proof(number) not in history]
        assert not missing, f"{peer.name} did not run steps {missing}"
        if probes:
            project.check_undo(peer, probes)
        if first:
            return server.times[1] - server.times[0]
        elapsed = server.times[count + 1] - server.times[1]
        return elapsed if total else elapsed / count


def second_job(peer, project):
    """Start to exit, for one step that overwrites a file, after another job in the same project and home."""
    probes = list(project.probes)[-1:]
    first = [step(peer, 1), *peer.answer(END)]
    second = [peer.shell(project.overwriting(probes)), *peer.answer(END)]
    with staged(peer, *first, *second, project=project) as server:
        whole_run(peer.command(tools=True))
        assert proof(1) in server.last, f"{peer.name} did not run its first job"
        seconds = whole_run(peer.command(tools=True))
        project.check_undo(peer, probes)
        return seconds


def stream(peer, chunks=20_000, terminal=False, from_request=False, first_run=False):
    line = "Some **bold** words and `code` in a long line of plain prose that goes on and on.\n"
    (text,) = peer.answer(f"{(line * chunks)[: chunks * 5]}\n\n{END}")
    stage = staged if first_run else settled
    with stage(peer, Say(text, chunk=5).prepare(peer.protocol)) as server:
        seconds = in_terminal(peer.command(), END) if terminal else whole_run(peer.command())
        return time.perf_counter() - server.times[-1] if from_request else seconds


def resume(peer, saved):
    with staged(peer, *peer.answer(END)) as server:
        if peer.name not in saved:  # made once, since some take a while over it
            saved[peer.name] = peer.resumed()
            shutil.copytree("..", saved["folder"] / peer.name, symlinks=True)
        shutil.copytree(saved["folder"] / peer.name, "..", dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.yaml"))
        began = time.perf_counter()
        whole_run(saved[peer.name])
        assert len(server.requests[0]["messages"]) > 2000, f"{peer.name} did not send the history"
        return server.times[0] - began


def flood(peer):
    with staged(peer, peer.shell("yes $((7 * 1009)) | head -c 200000000"), *peer.answer(END)) as server:
        peak = peak_memory(peer.command(tools=True))
        assert "7063" in server.last, f"{peer.name} did not run the block"
        return peak
