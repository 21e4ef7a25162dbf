"""Runs generalagent and its peers in turns against one scripted server, and prints medians and ratios.

Each agent is installed in a folder of its own, and then all run in a network namespace that has only loopback (Linux).
Every run has a fresh home. Ours saves to its workspace, with undo on, as it does by default.
"""

import argparse
import fcntl
import os
import socket
import struct
import sys
from functools import partial
from pathlib import Path
from statistics import median

import platformdirs

from benchmarks import runs
from benchmarks.common import heading, report, scratch
from benchmarks.peers import PEERS, Ours

ROWS = {}


def row(name):
    def register(function):
        ROWS[name] = function
        return function

    return register


class Bench:
    def __init__(self, peers, rounds, folder):
        self.peers = peers
        self.ours = peers[Ours.name]
        self.rounds = rounds
        self.folder = folder
        self._projects = {}

    def project(self, files):
        if files not in self._projects:
            self._projects[files] = runs.Project(self.folder / f"project-{files}", files)
        return self._projects[files]

    def each(self, work, needs=None, **options):
        """The work for every agent whose `works` has `needs`."""
        able = (peer for peer in self.peers.values() if not needs or needs in peer.works)
        return {peer.name: partial(work, peer, **options) for peer in able}

    def medians(self, label, works, unit=1000, rounds=None):
        """Measures each in turn, round after round, so that they share the machine's moods."""
        results = {name: [] for name in works}
        for _ in range(rounds or self.rounds):
            for name, work in works.items():
                results[name].append(work())
        found = {name: median(values) for name, values in results.items()}
        print(f"{label}: " + ", ".join(f"{name} {value * unit:,.1f}" for name, value in found.items()), flush=True)
        return found


def over(found, peer, most=None, ours=Ours.name):
    """Report a ratio, if that peer was measured."""
    if peer in found:
        report(f"{ours} over {peer}", found[ours] / found[peer], most)


@row("one-shot")
def one_shot(bench):
    found = bench.medians("One-shot, ms", bench.each(runs.one_shot))
    over(found, "llm", 0.7)
    over(found, "codex", 2.5)


@row("help")
def help_text(bench):
    works = bench.each(runs.help_text, "help") | {"our_chat_prompt": partial(runs.prompt_ready, bench.ours)}
    found = bench.medians("--help, ms", works)
    over(found, "llm", 0.15)
    over(found, "llm", 0.35, ours="our_chat_prompt")


@row("step")
def step(bench):
    works = bench.each(runs.steps, "shell", project=bench.project(20))
    for name, work in bench.each(runs.steps, "python", kind="python").items():
        works[f"{name}_python"] = work
    found = bench.medians("One step in a small folder, ms", works)
    over(found, "llm", 0.25)
    over(found, "llm", 0.25, ours="generalagent_python")
    over(found, "codex", 0.25)


@row("step-sandboxed")
def sandboxed_step(bench):
    works = bench.each(runs.steps, "sandbox", project=bench.project(20), sandboxed=True)
    over(bench.medians("One step in the sandbox, ms", works), "codex", 0.25)


@row("step-10000")
def step_in_a_large_project(bench, files=10_000):
    works = bench.each(runs.steps, "project", project=bench.project(files))
    over(bench.medians(f"One step among {files:,} files, ms", works), "codex", 0.4)


@row("step-100000")
def step_in_a_huge_project(bench):
    step_in_a_large_project(bench, 100_000)


@row("job")
def job(bench):
    works = bench.each(runs.second_job, "project", project=bench.project(10_000))
    over(bench.medians("A one-step job among 10,000 files, not the first there, ms", works), "codex", 3.5)


@row("first-step")
def first_step(bench):
    first = partial(runs.steps, bench.ours, count=1, first=True)
    works = {"empty": first, "among_10000_files": partial(first, project=bench.project(10_000))}
    bench.medians("Our first step, ms", works)


@row("chunks")
def chunks(bench):
    found = bench.medians("20,000 chunks piped, ms", bench.each(runs.stream, "stream"))
    over(found, "llm", 0.5)
    over(found, "codex", 1.5)
    found = bench.medians("The same as the first run in a home, ms", bench.each(runs.stream, "stream", first_run=True))
    over(found, "codex", 1.5)


@row("chunks-terminal")
def chunks_in_a_terminal(bench):
    found = bench.medians("20,000 chunks in a terminal, ms", bench.each(runs.stream, "terminal", terminal=True))
    over(found, "llm", 1.0)


@row("resume")
def resume(bench):
    found = bench.medians(
        "Resume 2,000 messages, ms", bench.each(runs.resume, "resume", saved={"folder": bench.folder})
    )
    over(found, "llm", 0.7)


@row("memory")
def memory(bench):
    works = bench.each(runs.flood, "flood") | {"our_one_shot": partial(runs.one_shot, bench.ours, runs.peak_memory)}
    found = bench.medians("Peak MB with 200 MB of output", works, unit=1, rounds=1)
    report("MB above our one-shot", found[Ours.name] - found["our_one_shot"], 30)


@row("growth")
def growth(bench):
    stream = partial(runs.stream, bench.ours, from_request=True)
    works = {"few": partial(stream, 20_000), "many": partial(stream, 200_000)}
    found = bench.medians("Chunks, from the request, ms", works)
    report("200,000 over 20,000", found["many"] / found["few"], 12)
    steps = partial(runs.steps, bench.ours, total=True)
    found = bench.medians("Steps, ms", {"n30": partial(steps, count=30), "n300": partial(steps, count=300)})
    report("300 over 30", found["n300"] / found["n30"], 12)


def main():
    others = [name for name in PEERS if name != Ours.name]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rows", nargs="+", default=list(ROWS), choices=list(ROWS))
    parser.add_argument("--peers", nargs="*", default=others, choices=others)
    parser.add_argument("--cache", type=Path, default=platformdirs.user_cache_path("generalagent-peers"))
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    peers = {name: PEERS[name](options.cache.resolve()) for name in (Ours.name, *options.peers)}
    if not options.isolated:
        for peer in peers.values():
            peer.install()
        os.execvp(
            "unshare", ["unshare", "-rn", sys.executable, "-m", "benchmarks.compare", *sys.argv[1:], "--isolated"]
        )
    assert [name for _, name in socket.if_nameindex() if name != "lo"] == [], "the namespace has more than loopback"
    with socket.socket() as control:
        fcntl.ioctl(control, 0x8914, struct.pack("16sH22x", b"lo", 0x1))  # SIOCSIFFLAGS: bring it up
    with scratch() as folder:
        heading(", ".join(f"{name} {peer.version}" for name, peer in peers.items()))
        bench = Bench(peers, options.rounds, folder)
        bench.medians("Warm-up, ms", bench.each(runs.one_shot), rounds=1)
        for name in options.rows:
            try:
                ROWS[name](bench)
            except runs.NotCoveredError as error:
                print(f"{name}: MISSED, as {error}", flush=True)


if __name__ == "__main__":
    main()
