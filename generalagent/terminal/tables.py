"""Draws a Markdown table."""

import re
from itertools import chain, repeat

from generalagent.terminal.markdown import unstyled
from generalagent.terminal.page import Page

_RULE = re.compile(r"[\s|:-]+")
_UNESCAPED_BAR = re.compile(r"(?<!\\)\|")


def draw_table(page: Page, lines: list[str], style: str) -> None:
    """Lines that have no rule under the first are no table, and are written as they are, in `style`."""
    if len(lines) < 2 or not _RULE.fullmatch(lines[1]):
        page.write("\n".join(lines) + "\n", style)
        return
    from rich import box
    from rich.table import Table

    titles, rules, *rows = map(_cells, lines)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, style="dim")
    for title, rule in zip(titles, chain(rules, repeat("")), strict=False):
        table.add_column(title, overflow="fold", justify="right" if rule.endswith(":") else "left")
    for row in rows:
        table.add_row(*row)
    page.draw(table)


def _cells(line: str) -> list[str]:
    inside = line.strip().removeprefix("|").removesuffix("|")
    return [unstyled(cell).strip().replace("\\|", "|") for cell in _UNESCAPED_BAR.split(inside)]
