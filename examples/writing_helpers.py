"""Suggestions for a text, and a summary of it."""

import asyncio

from generalagent.writing import summarize, writing_suggestions

TEXT = "The plums was ripe early this year, due to the fact that the summer was a very hot one."


async def main() -> None:
    for each in await writing_suggestions(TEXT, types=["grammar", "conciseness"]):
        print(f"{each.type}: {each.original} -> {each.suggestion}")
    print(await summarize(TEXT, length=8))


asyncio.run(main())
