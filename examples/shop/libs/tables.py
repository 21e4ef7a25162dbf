"""Private helpers, which the model never sees."""

import csv


def read_table(name):
    with open(DATA_FILES[name], newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
