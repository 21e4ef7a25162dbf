"""Makes docs/chat.svg by driving the real program in a pseudo-terminal. Only the model's words are scripted.

Run it from the repository's root: python -m docs.picture [COLUMNS]
"""

import os
import sys
from html import escape
from itertools import groupby
from pathlib import Path

from benchmarks.common import scratch
from tests.support import REPOSITORY, python, shell
from tests.support.server import ModelServer, Say
from tests.support.terminal import Terminal

SALES = "fruit,crates,price\nplum,190,18\npear,220,14\napple,265,9\n"
CHECK = 'for day in $(seq 92); do echo "day $day: receipts match"; done\n'
REPLIES = [
    python(
        'import pandas as pd\nsales = pd.read_csv("sales.csv", index_col=0)\n(sales.crates * sales.price).to_dict()'
    ),
    "By revenue **plums** lead, with 3,420.",
    shell("sh check.sh"),
    "```file append report.md\nPlums earned the most: 3,420.\n```",
    "All 92 days match, and the report has the result.",
    Say("A chart will show the gap best, so I will start with that.\n", finish="stall"),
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
CELL_WIDTH = 8.4
ROW_HEIGHT = 18
MARGIN = 16
FIRST_BASELINE = 26


def play(columns):
    """Have the conversation, and return the terminal that shows it."""
    orchard = Path.home() / "orchard"
    orchard.mkdir()
    os.chdir(orchard)
    Path("sales.csv").write_text(SALES)
    Path("check.sh").write_text(CHECK)
    Path("report.md").write_text("# Harvest report\n")
    with ModelServer() as server:
        server.say(*REPLIES)
        env = {"OPENAI_API_BASE": server.url, "OPENAI_API_MODEL": "gpt-4o", "PS1": "$ ", "ENV": os.devnull}
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        with Terminal(program=["sh"], columns=columns, env=env) as terminal:
            terminal.wait(r"\$").keys("generalagent\r")
            terminal.say("Which fruit earned the most in sales.csv?").answer("y")
            terminal.say("Check the receipts, then put that in report.md").answer("y").answer("y")
            terminal.say("/undo").ready().keys("\x04")
            terminal.wait(r"\$\Z").keys("generalagent\r")
            terminal.say("/tokens")
            terminal.say("Compare the three for the board").wait("start with that")
            terminal.keys("use euros\r").wait("queued: use euros")
    assert Path("report.md").read_text() == "# Harvest report\n"
    return terminal


def as_svg(terminal):
    rows = terminal.rows[: terminal.text.count("\n") + 1]
    columns = terminal.screen.columns
    width = columns * CELL_WIDTH + 2 * MARGIN
    height = len(rows) * ROW_HEIGHT + 28
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" xml:space="preserve" '
        'font-family="Menlo, DejaVu Sans Mono, Consolas, monospace" font-size="14">',
        '<rect width="100%" height="100%" rx="8" fill="#1a1d27"/>',
    ]
    for number, row in enumerate(rows):
        parts += row_as_svg([row[column] for column in range(columns)], FIRST_BASELINE + number * ROW_HEIGHT)
    return "\n".join([*parts, "</svg>\n"])


def row_as_svg(cells, y):
    """Yield an element for each run of cells that look alike."""
    column = 0
    for look, run in groupby(cells, look_of):
        characters = [cell.data for cell in run]
        text = "".join(characters).rstrip()
        if text:
            yield f'<text x="{MARGIN + column * CELL_WIDTH:.1f}" y="{y}" {look}>{escape(text)}</text>'
        column += len(characters)


def look_of(cell):
    colour = COLOURS.get(cell.fg.removeprefix("bright"), COLOURS["default"])
    weight = ' font-weight="bold"' if cell.bold else ""
    return f'fill="{colour}"{weight}'


def main():
    columns = int(sys.argv[1]) if len(sys.argv) > 1 else 80
    with scratch():
        terminal = play(columns)
    (REPOSITORY / "docs/chat.svg").write_text(as_svg(terminal))
    print(terminal.text)


if __name__ == "__main__":
    main()
