"""Compares a call of a served JavaScript task with a bare Node process that does the same work."""

import json
import subprocess
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from benchmarks.common import heading, report, scratch, timed
from benchmarks.serve import call
from tests.support.javascript import copy_library
from tests.support.project import serving

CALLS = 60
TASK = """/** @param {integer} tag */
export async function run(tag) {
  return [tag, (await loadLoans()).length];
}
"""
BARE = f"""import {{ loadLoans }} from "./functions/loans.js";
globalThis.DATA_FILES = {{ "loans.csv": "data/loans.csv" }};
{TASK}
console.log(JSON.stringify(await run(Number(process.argv[2]))));
"""


def bare(tag):
    return json.loads(subprocess.check_output(["node", "bare.js", str(tag)]))


if __name__ == "__main__":
    heading("Serving JavaScript tasks")
    with scratch():
        copy_library()
        Path("code/crates.js").write_text(TASK)
        Path("bare.js").write_text(BARE)
        with serving() as running:
            connection = HTTPConnection(running.url.removeprefix("http://"))
            assert call(connection, 0) == bare(0)
            pairs = [(timed(call, connection, tag), timed(bare, tag)) for tag in range(CALLS)]
        served, alone = (median(times) for times in zip(*pairs, strict=True))
        version = subprocess.check_output(["node", "--version"], text=True).strip()
        report("One call / a bare Node process", served / alone, 2, f"{served * 1000:.0f} ms, Node {version}")
