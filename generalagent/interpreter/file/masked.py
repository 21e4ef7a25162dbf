"""Puts a file's own secrets back where the model wrote their masks."""

from collections import defaultdict

from generalagent.common.masking import MASK, Secrets
from generalagent.common.masking.masks import mask_of, masks_in, with_masks_replaced
from generalagent.errors import ActionError


def unmasked(body: str, old_text: str, secrets: Secrets) -> str:
    """Only what the file already holds comes back, so no mask can carry a secret into another file."""
    if MASK in body and MASK not in old_text:
        raise ActionError(f"{MASK} stands for a key that you cannot see. Use `file edit` on other lines only.")
    if not masks_in(body):
        return body
    meanings = _meanings(old_text, secrets)

    def real(mask: str) -> str:
        if not meanings[mask]:
            raise ActionError(
                f"{mask} stands for a secret that you cannot see, and that is not in this file. "
                "Refer to its variable, or ask the user to put it in."
            )
        if len(meanings[mask]) > 1:
            raise ActionError(f"{mask} stands for several things in this file. Use `file edit` on other lines only.")
        return next(iter(meanings[mask]))

    return with_masks_replaced(body, real)


def _meanings(text: str, secrets: Secrets) -> defaultdict[str, set[str]]:
    """What each mask can stand for, which is itself where the file really holds it."""
    meanings: defaultdict[str, set[str]] = defaultdict(set)

    def note(secret: str) -> str:
        meanings[mask_of(secret)].add(secret)
        return secret

    secrets.mask_others(text, note)
    for mask in masks_in(text):
        meanings[mask].add(mask)
    return meanings
