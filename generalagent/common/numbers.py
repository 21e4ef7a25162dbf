"""JSON numbers that remember how they were written, so that an exact type can be made of one later."""

from typing import Self


class WrittenFloat(float):
    """Give it to `json.loads` as `parse_float`. It is an ordinary float, with every digit kept in `text`."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number
