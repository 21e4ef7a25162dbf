"""How often document search finds the answer, and how its cost grows.

XQuAD is by Artetxe, Ruder and Yogatama (github.com/google-deepmind/xquad, CC BY-SA 4.0). Pass the folder that holds
its xquad.en.json and xquad.zh.json.
"""

import argparse
import asyncio
import json
import random
import resource
import string
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path

from benchmarks.common import heading, report, scratch, timed
from generalagent.interpreter.retrieve.interpreter import Shelf
from tests.support import make_agent, turn


def accuracy(dataset):
    articles = json.loads(dataset.read_text())["data"]
    with scratch() as base:
        for number, article in enumerate(articles):  # numbered, so that a file's name gives nothing away
            Path(f"{number}.txt").write_text("\n\n".join(each["context"] for each in article["paragraphs"]))
        agent = make_agent(base / "w")
        turn(agent, text="```read\n.\n```")
        library = agent.session.shared(Shelf, None).library()
        hits = []
        hits_in_chat = []
        questions = [case["question"] for article in articles for each in article["paragraphs"] for case in each["qas"]]
        chance = random.Random(0)
        for number, article in enumerate(articles):
            for case in (case for paragraph in article["paragraphs"] for case in paragraph["qas"]):
                answer = case["answers"][0]["text"]
                for earlier, results in (([], hits), ([chance.choice(questions)], hits_in_chat)):
                    found = asyncio.run(library.search(case["question"], 5, earlier))
                    results.append(any(answer in each.text and each.source == f"{number}.txt" for each in found))
        agent.close()
    report(f"{dataset.name}: % of {len(hits)} questions missed in the top 5", 100 - 100 * sum(hits) / len(hits), 2)
    report("The same, each after a question picked at random", 100 - 100 * sum(hits_in_chat) / len(hits), 2)


def index_once(path):
    agent = make_agent(path.with_suffix(""))
    seconds = timed(turn, agent, text=f"```read\n{path}\n```")
    assert agent.workspace.log.head.message.content.startswith("Indexed 1 document")
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def growth():
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 10))) for _ in range(50_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    costs = []
    with scratch() as base:
        for megabytes in (10, 100):
            with (path := base / f"{megabytes}.txt").open("w") as file:
                while file.tell() < megabytes * 10**6:
                    file.write(" ".join(chance.choices(words, cum_weights=weights, k=120)) + ".\n\n")
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                costs.append(pool.submit(index_once, path).result())
    (short, small), (long, large) = costs
    report("Time to index 100 MB / 10 MB", long / short, 12, f"{long:.1f} s")
    report("Peak memory for 100 MB / 10 MB", large / small, 1.2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xquad", type=lambda name: Path(name).resolve())
    folder = parser.parse_args().xquad
    heading("Document search")
    for language in ("en", "zh"):
        accuracy(folder / f"xquad.{language}.json")
    growth()
