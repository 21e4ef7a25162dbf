"""Makes docs/chat.svg by driving the real program in a pseudo-terminal. Only the model's words are scripted.

Run it from the repository's root: python -m docs.picture [COLUMNS]
"""

import os
import sys
from html import escape
from itertools import groupby
from pathlib import Path

from benchmarks.common import scratch
from tests.support import REPOSITORY, python
from tests.support.server import ModelServer
from tests.support.terminal import Terminal

SALES = "month,fruit,crates,price\n" + "".join(
    f"{month},{fruit},{crates},{price}\n"
    for month, crop in {"Aug": (120, 40, 15), "Sep": (65, 110, 90), "Oct": (5, 70, 160)}.items()
    for fruit, crates, price in zip(("plum", "pear", "apple"), crop, (18, 14, 9), strict=True)
)
REPLIES = [
    python('import pandas as pd\nsales = pd.read_csv("sales.csv")\nsales.groupby("fruit").crates.sum().to_dict()'),
    "**Apples** sold the most, at 265 crates.",
    python('sales["revenue"] = sales.crates * sales.price\nsales.groupby("fruit").revenue.sum().to_dict()'),
    "By revenue **plums** lead, with 3,420.",
    "```file write report.md\nPlums earned 3,420.\n```",
    "```file append report.md\nPlums earned the most: 3,420.\n```",
    "Added it under the heading.",
]
COLOURS = {
    "default": "#d8dee9",
    "red": "#f07178",
    "green": "#9ece6a",
    "brown": "#e0af68",
    "blue": "#7aa2f7",
    "magenta": "#bb9af7",
    "cyan": "#7dcfff",
    "black": "#7f8798",
}
CELL, ROW = 8.4, 18


def job(columns):
    (orchard := Path.home() / "orchard").mkdir()
    os.chdir(orchard)
    Path("sales.csv").write_text(SALES)
    Path("report.md").write_text("# Harvest report\n")
    with ModelServer() as server:
        server.say(*REPLIES)
        env = {"OPENAI_API_BASE": server.url, "OPENAI_API_MODEL": "scripted", "PS1": "$ ", "ENV": os.devnull}
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        with Terminal(program=["sh"], columns=columns, env=env) as terminal:
            terminal.wait(r"\$").keys("generalagent\r")
            terminal.say("Which fruit sold best in sales.csv?").answer("y")
            terminal.say("And by revenue?").answer("y")
            terminal.say("Put that in report.md").answer("keep the heading").answer("y")
            terminal.say("/undo").ready().keys("\x04").wait(r"\$\Z").keys("generalagent\r").ready()
    assert Path("report.md").read_text() == "# Harvest report\n"
    return terminal


def as_svg(terminal):
    rows = terminal.rows[: terminal.text.count("\n") + 1]
    width, height = terminal.screen.columns * CELL + 32, len(rows) * ROW + 28
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" xml:space="preserve" '
        'font-family="Menlo, DejaVu Sans Mono, Consolas, monospace" font-size="14">',
        '<rect width="100%" height="100%" rx="8" fill="#1a1d27"/>',
    ]
    for y, row in enumerate(rows):
        cells = [(x, row[x]) for x in range(terminal.screen.columns)]
        for (colour, bold), run in groupby(cells, lambda cell: (cell[1].fg.removeprefix("bright"), cell[1].bold)):
            run = list(run)
            if text := "".join(cell.data for _, cell in run).rstrip():
                weight = ' font-weight="bold"' * bold
                place = f'x="{16 + run[0][0] * CELL:.1f}" y="{26 + y * ROW}"'
                parts.append(f'<text {place} fill="{COLOURS.get(colour, "#d8dee9")}"{weight}>{escape(text)}</text>')
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    with scratch():
        screen = job(int(sys.argv[1]) if sys.argv[1:] else 80)
    (REPOSITORY / "docs/chat.svg").write_text(as_svg(screen))
    print(screen.text)
