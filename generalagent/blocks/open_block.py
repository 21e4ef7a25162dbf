"""A block that the scanner is in the middle of."""

from collections.abc import Iterator

from generalagent.blocks.syntax import syntax_for


class OpenBlock:
    """Holds the lines that have come since an opening fence."""

    def __init__(self, indent: int, fence: str, info: str) -> None:
        self.fence = fence
        self.closing: list[str] = []  # a line that ends the block unless the next fence says otherwise, and those since
        self._indent = indent
        self._info = info
        self._syntax = syntax_for(fence, info)
        self._lines: list[str] = []

    @property
    def end_is_doubtful(self) -> bool:
        """Whether a bare fence might open a block inside this one. A file's content can be any Markdown."""
        command = self._info.lower().split()[:2]
        return self.fence == "```" and command in (["file", "write"], ["file", "append"])

    def is_fence(self, raw: str) -> bool:
        """Whether a line begins with a fence at least as long as this block's."""
        return raw.lstrip().startswith(self.fence)

    def is_bare_fence(self, raw: str) -> bool:
        return self.is_fence(raw) and not raw.strip().strip(self.fence[0])

    def is_closed_by(self, raw: str) -> bool:
        if not self.is_bare_fence(raw):
            return False
        is_indented_code = self._unindented(raw).startswith("    ")
        return not is_indented_code and not self._syntax.quoting

    def add(self, raw: str) -> None:
        line = self._unindented(raw) if self._indent else raw
        if line.endswith("\r\n"):
            line = line[:-2] + "\n"
        self._syntax.read(line)
        self._lines.append(line if line.endswith("\n") else line + "\n")

    def spellings(self) -> Iterator[str]:
        """The texts to try a template on: the block as it was tagged, then with its tag in lower case."""
        if self.fence.startswith("~"):  # such a block is never an action
            return
        body = "".join(self._lines)
        fence = self.fence if "```" in body else "```"
        yield f"{fence}{self._info}\n{body}{fence}"
        tag, space, rest = self._info.partition(" ")
        if tag != tag.lower():
            yield f"{fence}{tag.lower()}{space}{rest}\n{body}{fence}"

    def _unindented(self, raw: str) -> str:
        """Take off as much of a line's indent as the opening fence had."""
        indent = len(raw) - len(raw.lstrip(" \t"))
        return raw[min(indent, self._indent) :]
