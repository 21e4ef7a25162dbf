"""Masks text that comes in pieces."""

from generalagent.common.masking import private_keys, shapes
from generalagent.common.masking.masker import Secrets
from generalagent.common.masking.masks import replaced
from generalagent.common.masking.shapes import Span

_CONTEXT = 20  # characters


class StreamMasker:
    """It holds back the end of the text for as long as that could be the start of a secret."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._context = ""  # the end of what has been passed on, which says whether a word starts after it
        self._held = ""

    def feed(self, text: str) -> str:
        text = self._context + self._held + text
        spans = self._secrets.spans(text)
        return self._pass_on(text, spans, self._safe_cut(text, spans))

    def feed_after_gap(self, text: str) -> tuple[int, str]:
        """Its start may be the rest of a secret, and so is left out. Gives how much is, and the text after that."""
        skipped = self.flush() + self.feed(text[: private_keys.LONGEST])
        return len(skipped), self.feed(text[private_keys.LONGEST :])

    def flush(self) -> str:
        text = self._context + self._held
        ready = self._pass_on(text, self._secrets.spans(text), len(text)) if self._held else ""
        self._context = ""
        return ready

    def _safe_cut(self, text: str, spans: list[Span]) -> int:
        """A place that parts no secret, nor a secret from what shows it to be one."""
        cut = self._secrets.undecided_from(text)
        for start, end in spans:
            if start < cut < end:
                is_endless = end - start > private_keys.LONGEST
                cut = end if is_endless else shapes.undecided_from(text[:start])
                break
        return private_keys.cut_outside_keys(text, cut)

    def _pass_on(self, text: str, spans: list[Span], cut: int) -> str:
        first = len(self._context)
        cut = max(cut, first)
        inside = [(max(start - first, 0), end - first) for start, end in spans if first < end <= cut]
        self._context = text[max(cut - _CONTEXT, 0) : cut]
        self._held = text[cut:]
        return replaced(text[first:cut], inside, self._secrets.replacement)
