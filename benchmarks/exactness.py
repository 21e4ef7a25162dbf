"""Whether a restart changes what code does, over the doctests of installed libraries and over generated programs.

Each counts as one of: same; named (the worker said in time that it could not save something); failed to load (it
said that a value was saved, and then could not restore it); silent (it behaved differently, and nobody was told).
"""

import argparse
import os
import re
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import zip_longest
from random import Random

from benchmarks import doctests
from benchmarks.common import heading, scratch
from tests.support import make_agent
from tests.support.programs.generating import as_source, generate
from tests.support.programs.judging import FAILED_TO_LOAD, NAMED, SAME, SILENT, Verdict, judge, run_block, shrink

BATCH = 20  # docstrings that share a workspace, and so share each restart
SUFFIX = re.compile(r"_doc(\d+)\b")
NO_NETWORK = """import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise OSError("examples may not use the network")
sys.addaudithook(refuse)
"""


def run_together(docstrings, restarting):
    """Run the first block of each docstring, then the second of each, and so on. Gives what each block showed."""
    shown = [[] for _ in docstrings]
    with scratch() as base:
        (base / "home" / "sitecustomize.py").write_text(NO_NETWORK)
        os.environ["PYTHONPATH"] = os.environ["TMPDIR"] = str(base / "home")
        os.environ["PYTHONWARNINGS"] = "ignore"  # each new process would show a warning once more
        os.environ["MPLBACKEND"] = "agg"
        os.environ["GENERALAGENT_TIMEOUT"] = "30"
        agent = make_agent(base / "workspace")
        try:
            for position, blocks in enumerate(zip_longest(*(docstring.blocks for docstring in docstrings))):
                if restarting and position > 1:
                    agent.close()
                    agent = make_agent(base / "workspace")
                for results, block in zip(shown, blocks, strict=True):
                    if block is not None:
                        results.append(run_block(agent, block))
        finally:
            agent.close()
    return shown


def comparable(shown):
    """A block's output, without what is not promised: addresses, the order of sets, and the frames of a traceback."""
    text = shown.output
    if shown.failed:
        text = "failed: " + "".join(re.findall(r"^[\w.]+(?::.*)?$", text, re.MULTILINE)[-1:])
    text = re.sub(r"0x[0-9a-fA-F]{6,}|id='\d+'", "ADDRESS", text)
    return re.sub(r"\{([^{}:]*)\}", lambda found: "{" + ", ".join(sorted(found[1].split(", "))) + "}", text)


def notices_by_docstring(restarted):
    """For each docstring, its places that were named, each with the block's position, and its failures to load.

    A notice belongs to the docstring whose variable it names, or else to the one whose block it came with.
    """
    named = [[] for _ in restarted]
    failures = [[] for _ in restarted]
    for number, results in enumerate(restarted):
        for position, shown in enumerate(results):
            for place in shown.named:
                for owner in SUFFIX.findall(place)[:1] or [number]:
                    named[int(owner)].append((position, place))
            for text in shown.load_failures:
                for owner in SUFFIX.findall(text) or [number]:
                    failures[int(owner)].append(text)
    return named, failures


def compare(docstring, straight_runs, restarted, named):
    """The verdict on the first block that differs. One that differs between straight runs ends the comparison."""
    for position, shown in enumerate(restarted):
        expected = {comparable(run[position]) for run in straight_runs}
        if len(expected) > 1:
            break
        if comparable(shown) in expected:
            continue
        lost = [place for told_at, place in named if told_at < position]
        words = re.findall(r"\w+", docstring.blocks[position])
        uses_lost = any(re.match(r"\w+", place)[0] in words for place in lost)
        if uses_lost or (lost and shown.failed):
            break
        blocks = "".join(f"\n    >>> {block}" for block in docstring.blocks[: position + 1])
        detail = f"{blocks}\n    expected {expected.pop()[:400]!r}\n    got      {comparable(shown)[:400]!r}"
        return Verdict(SILENT, "an error" if shown.failed else "output", detail)
    if named:
        return Verdict(NAMED, "a notice", ", ".join(sorted({place for _, place in named})))
    return Verdict(SAME)


def judge_together(docstrings):
    straight = [run_together(docstrings, restarting=False) for _ in range(2)]
    restarted = run_together(docstrings, restarting=True)
    named, failures = notices_by_docstring(restarted)
    verdicts = []
    for number, docstring in enumerate(docstrings):
        if failures[number]:
            verdicts.append(Verdict(FAILED_TO_LOAD, "a notice", failures[number][0]))
        else:
            verdicts.append(compare(docstring, [run[number] for run in straight], restarted[number], named[number]))
    return verdicts


def judge_batch(batch):
    """Judge docstrings together. Each bad one is run again alone, as it is written, for a plainer report."""
    if len(batch) == 1:
        return [(batch[0].name, judge_together(batch)[0])]
    renamed = [doctests.with_suffix(docstring, f"_doc{number}") for number, docstring in enumerate(batch)]
    results = []
    for docstring, verdict in zip(batch, judge_together(renamed), strict=True):
        name = docstring.name
        if is_bad(verdict):
            [alone] = judge_together([docstring])
            if is_bad(alone):
                verdict = alone
            else:
                name += " (only in its batch: repeat it with the same options)"
        results.append((name, verdict))
    return results


def judge_seed(seed, shrink_seconds):
    steps = generate(seed)
    with scratch():
        verdict = judge(steps)
        if verdict.kind != SAME and shrink_seconds:
            steps, verdict = shrink(steps, verdict, shrink_seconds)
            verdict = Verdict(verdict.kind, verdict.symptom, f"{verdict.detail}\njudge({as_source(steps)})")
    return [(f"seed {seed}", verdict)]


def is_bad(verdict):
    return verdict.kind in (FAILED_TO_LOAD, SILENT)


def batches(options):
    """A seeded sample in batches. Each has docstrings of about one length, since the longest sets its restarts."""
    found = doctests.collect(options.only)
    sample = Random(options.seed).sample(found, min(options.docstrings, len(found)))
    sample.sort(key=lambda docstring: (docstring.name.startswith(("pandas", "scipy")), len(docstring.blocks)))
    print(f"  {len(sample)} of {len(found)} docstrings, with {sum(len(each.blocks) - 1 for each in sample)} examples")
    return [sample[start : start + BATCH] for start in range(0, len(sample), BATCH)]


def tally(judge_one, work, jobs):
    """Print each verdict that is not `same`, then the counts. Gives the number of bad ones."""
    began = time.monotonic()
    counts = Counter()
    with ProcessPoolExecutor(jobs) as pool:
        for results in pool.map(judge_one, work):
            for name, verdict in results:
                counts[verdict.kind] += 1
                if verdict.kind != SAME:
                    print(f"  {name}: {verdict}", flush=True)
    totals = ", ".join(f"{kind} {counts[kind]}" for kind in (SAME, NAMED, FAILED_TO_LOAD, SILENT))
    print(f"  In {time.monotonic() - began:.0f} s: {totals}")
    return counts[FAILED_TO_LOAD] + counts[SILENT]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--docstrings", type=int, default=300, help="how many to sample")
    parser.add_argument("--only", default="", metavar="PATTERN", help="only docstrings whose name matches this")
    parser.add_argument("--programs", type=int, default=100, help="how many to generate")
    parser.add_argument("--seed", type=int, default=0, help="of the sample, and of the first program")
    parser.add_argument("--shrink", type=float, default=0, metavar="SECONDS", help="to spend on each failing program")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    bad = 0
    if options.docstrings:
        heading("Doctests, with a restart between examples")
        bad += tally(judge_batch, batches(options), options.jobs)
    if options.programs:
        heading("Generated programs")
        seeds = range(options.seed, options.seed + options.programs)
        bad += tally(partial(judge_seed, shrink_seconds=options.shrink), seeds, options.jobs)
    return 1 if bad else 0


if __name__ == "__main__":
    sys.exit(main())
