"""Runs generalagent and its peers in turns against one scripted server, and prints medians and ratios.

Each agent is installed in its own virtualenv, and then all run in a network namespace that has only loopback (Linux).
Every run has a fresh home and project. Ours saves to its workspace, with undo on, as it does by default.
"""

import argparse
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

import pexpect
import platformdirs
import psutil

from benchmarks.common import heading, report, scratch
from benchmarks.peers import PEERS
from tests.support.server import ModelServer, Say

STEPS = 30
END = "Finished"
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}


@contextmanager
def staged(peer, *replies):
    with scratch(), ModelServer() as server:
        os.environ.pop("VIRTUAL_ENV", None)
        os.environ.update(peer.environment(server.url), TERM="xterm-256color")
        server.say(*replies)
        server.is_aside, server.strict = peer.is_aside, False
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


def one_shot(peer, measure=whole_run):
    with staged(peer, *peer.answer(END)):
        return measure(peer.command())


def help_text(peer):
    with staged(peer):
        return whole_run([peer.program, "--help"], "Usage")


def prompt_ready(peer):
    with staged(peer):
        return in_terminal([peer.program], r"tokens(?s:.*)>")


def steps(peer, kind="shell", count=STEPS, files=0, total=False, first=False):
    """The mean time from one request to the next, leaving out the first step, in which children start."""
    say = peer.shell if kind == "shell" else peer.python_step
    code = "echo $(({} * 1009))" if kind == "shell" else "x = {} * 1009; print(x)"
    with staged(peer, *(say(code.format(n)) for n in range(count + 1)), *peer.answer(END)) as server:
        for number in range(files):
            Path(f"d{number % 500}").mkdir(exist_ok=True)
            Path(f"d{number % 500}/{number}.py").write_text(f"n = {number}\n" * 100)
        whole_run(peer.command(tools=True))
        assert str(count * 1009) in server.last, f"{peer.name} did not run its steps"
        if first:
            return server.times[1] - server.times[0]
        elapsed = server.times[count + 1] - server.times[1]
        return elapsed if total else elapsed / count


def stream(peer, chunks=20_000, terminal=False, from_request=False):
    line = "Some **bold** words and `code` in a long line of plain prose that goes on and on.\n"
    (text,) = peer.answer(f"{(line * chunks)[: chunks * 5]}\n\n{END}")
    with staged(peer, Say(text, chunk=5).prepare()) as server:
        seconds = in_terminal(peer.command(), END) if terminal else whole_run(peer.command())
        return time.perf_counter() - server.times[0] if from_request else seconds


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


def medians(label, rounds, unit=1000, **runs):
    """Measures each in turn, round after round, so that they share the machine's moods."""
    results = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            results[name].append(run())
    found = {name: median(values) for name, values in results.items()}
    print(f"{label}: " + ", ".join(f"{name} {value * unit:,.1f}" for name, value in found.items()), flush=True)
    return found


def compare(peers, rounds, folder):
    ours, smol = peers["generalagent"], peers.get("smolagents")

    def each(work, row=None, **options):
        return {name: partial(work, peer, **options) for name, peer in peers.items() if not row or row in peer.works}

    medians("Warm-up, ms", 1, **each(one_shot))
    found = medians("One-shot, ms", rounds, **each(one_shot))
    report("over llm", found["generalagent"] / found["llm"], 0.7)
    found = medians("--help, ms", rounds, **each(help_text, "help"), prompt=partial(prompt_ready, ours))
    report("--help over llm's", found["generalagent"] / found["llm"], 0.15)
    report("chat prompt ready, over llm's --help", found["prompt"] / found["llm"], 0.35)
    runs = each(steps, "step") | ({"smolagents": partial(steps, smol, "python")} if smol else {})
    runs |= {"our_python": partial(steps, ours, "python"), "our_10000_files": partial(steps, ours, files=10_000)}
    found = medians("One step, ms", rounds, **runs)
    report("shell step over llm's", found["generalagent"] / found["llm"], 0.25)
    report("Python step over llm's shell step", found["our_python"] / found["llm"], 0.25)
    report("shell step among 10,000 files, over llm's", found["our_10000_files"] / found["llm"])
    first = partial(steps, ours, count=1, first=True)
    medians("Our first step, ms", rounds, empty=first, among_10000_files=partial(first, files=10_000))
    for label, terminal, target in (("piped", False, 0.5), ("in a terminal", True, 1.0)):
        found = medians(f"20,000 chunks {label}, ms", rounds, **each(stream, "stream", terminal=terminal))
        report("over llm", found["generalagent"] / found["llm"], target)
    found = medians("Resume 2,000 messages, ms", rounds, **each(resume, "resume", saved={"folder": folder}))
    report("over llm", found["generalagent"] / found["llm"], 0.7)
    found = medians(
        "Peak MB with 200 MB of output", 1, 1, **each(flood, "flood"), our_one_shot=partial(one_shot, ours, peak_memory)
    )
    report("MB above our one-shot", found["generalagent"] - found["our_one_shot"], 30)
    chunks = partial(stream, ours, from_request=True)
    found = medians("Chunks, from the request, ms", rounds, few=partial(chunks, 20_000), many=partial(chunks, 200_000))
    report("200,000 over 20,000", found["many"] / found["few"], 12)
    found = medians("Steps, ms", rounds, **{f"n{n}": partial(steps, ours, count=n, total=True) for n in (30, 300)})
    report("300 over 30", found["n300"] / found["n30"], 12)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--without", nargs="*", default=[], choices=["smolagents", "gptme"])
    parser.add_argument("--cache", type=Path, default=platformdirs.user_cache_path("generalagent-peers"))
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    peers = {name: kind(options.cache.resolve()) for name, kind in PEERS.items() if name not in options.without}
    if not options.isolated:
        for peer in peers.values():
            peer.install()
        os.execvp(
            "unshare", ["unshare", "-rn", sys.executable, "-m", "benchmarks.compare", *sys.argv[1:], "--isolated"]
        )
    assert [name for _, name in socket.if_nameindex() if name != "lo"] == [], "the namespace has more than loopback"
    with socket.socket() as control:
        fcntl.ioctl(control, 0x8914, struct.pack("16sH22x", b"lo", 0x1))  # SIOCSIFFLAGS: bring it up
    heading(", ".join(f"{name} {peer.version}" for name, peer in peers.items()))
    with scratch() as folder:
        compare(peers, options.rounds, folder)


if __name__ == "__main__":
    main()
