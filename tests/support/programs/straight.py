"""Runs blocks in plain Python. It reads them as JSON, and writes what each one printed and whether it failed."""

import contextlib
import io
import json
import os
import sys
import types


def main():
    this = sys.modules["__main__"]  # held, or its globals could be cleared
    program = types.ModuleType("__main__")
    sys.modules["__main__"] = program
    sys.path[0] = os.getcwd()
    results = []
    for block in json.load(sys.stdin):
        printed = io.StringIO()
        failed = False
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            try:
                exec(block, vars(program))
            except Exception as error:
                failed = True
                print(f"{type(error).__name__}: {error}")
        results.append([printed.getvalue(), failed])
    sys.modules["__main__"] = this
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
