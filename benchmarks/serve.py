"""Loads `generalagent serve` on loopback, and compares a call with a bare Python process that does the same work."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import psutil

from benchmarks.common import heading, report, scratch, timed
from tests.support.project import TOKEN, copy_shop, serving, write_task

CLIENTS, CALLS = 50, 2000
TASK = "def run(tag: int):\n    return [tag, sum(order['crates'] for order in load_orders())]\n"
BARE = f"""import builtins, json, sys
builtins.DATA_FILES = {{"orders.csv": "data/orders.csv"}}
from functions.orders import load_orders
{TASK}
print(json.dumps(run(int(sys.argv[1]))))
"""


def bare(tag):
    return json.loads(subprocess.check_output([sys.executable, "bare.py", str(tag)]))


def call(connection, tag):
    connection.request("POST", "/run_task/crates", json.dumps({"args": [tag]}), {"Authorization": f"Bearer {TOKEN}"})
    return json.load(connection.getresponse()).get("result")


def load(address, tags, expected):
    """How many calls went wrong."""

    def client(mine):
        connection = HTTPConnection(address, timeout=120)
        return sum(call(connection, tag) != [tag, expected] for tag in mine)

    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(client, [tags[start::CLIENTS] for start in range(CLIENTS)]))


if __name__ == "__main__":
    heading("Serving tasks")
    with scratch():
        copy_shop()
        write_task("crates", TASK)
        Path("bare.py").write_text(BARE)
        crates = bare(0)[1]
        with serving() as running:
            where, process = running.url.removeprefix("http://"), psutil.Process(running.pid)
            one = HTTPConnection(where)
            pairs = [(timed(call, one, tag), timed(bare, tag)) for tag in range(100)]
            served, alone = (median(times) for times in zip(*pairs, strict=True))
            report("One call / a bare Python process", served / alone, 2, f"{served * 1000:.0f} ms")
            began = time.perf_counter()
            wrong = load(where, range(CALLS // 4), crates)
            early = process.memory_info().rss
            wrong += load(where, range(CALLS // 4, CALLS), crates)
            rate = f"{CALLS / (time.perf_counter() - began):.0f} calls a second"
            report(f"Errors and crossed results in {CALLS} calls by {CLIENTS} clients", wrong, 0, rate)
            report("Server's memory at the end / after a quarter", process.memory_info().rss / early, 1.05)
