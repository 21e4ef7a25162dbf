"""How `file search` and `file list` compare with grep, ripgrep and find: python -m benchmarks.search [FILES]"""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.common import heading, report, scratch, timed
from generalagent.interpreter.file import FileInterpreter

RULES = "".join(f"*.ext{number}\nfolder{number}/\n" for number in range(50))
TEXT = "".join(f"def function_{number}(value):\n    return value + {number}\n" for number in range(40))


def fill(count):
    subprocess.run(["git", "init", "-q"], check=True)
    Path(".gitignore").write_text(RULES)
    for number in range(count):
        path = Path(f"package_{number // 2000}/part_{number // 50}/module_{number}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(TEXT + ("needle_here = 1\n" if number % 1000 == 0 else ""))


def compare(label, block, commands):
    files = FileInterpreter()
    ours = min(timed(lambda: asyncio.run(files.parse(block))) for _ in range(2))
    for command in commands:
        if shutil.which(command[0]):
            theirs = min(timed(subprocess.run, command, stdout=subprocess.PIPE, check=True) for _ in range(2))
            report(f"{label} / {command[0]}", ours / theirs, detail=f"{ours:.2f} s against {theirs:.2f} s")


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    heading(f"Searching {count:,} files")
    with scratch():
        fill(count)
        regex = r"needle_\w+"
        compare(
            "file search", f"```file search\n{regex}\n```", [["grep", "-rnE", regex, "."], ["rg", "-n", regex, "."]]
        )
        compare("file list", "```file list *.py\n```", [["find", ".", "-name", "*.py"]])


if __name__ == "__main__":
    main()
