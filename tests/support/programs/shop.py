"""The project's own module. It is copied into the folder in which a generated program runs."""

import sys

RATE = 0.1
CALLS = 0
PRICES = {"tea": 2}
HOOKS = []


class Cart:
    opened = 0
    history = []

    def __init__(self):
        Cart.opened += 1
        self.items = []


def price(amount):
    global CALLS
    CALLS += 1
    return amount * RATE + CALLS


def set_rate(rate):
    global RATE
    RATE = rate


def register(value):
    HOOKS.append(value)


def find(name):
    """Read a variable of the caller by its name, as DuckDB does for a table."""
    return sys._getframe(1).f_globals[name]
