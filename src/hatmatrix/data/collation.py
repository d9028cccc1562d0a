"""The order of text in an English locale."""

from collections.abc import Iterable
from functools import cache
from typing import Any

_ASCII_ORDER = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"
_ASCII_RANKS = {ord(character): rank for rank, character in enumerate(_ASCII_ORDER)}


@cache
def _collator() -> Any:
    from pyuca import Collator

    return Collator()


def collated(texts: Iterable[str]) -> list[str]:
    """Sort as R does: punctuation, digits, then letters, with accents and case breaking ties."""
    ordered = sorted(texts)
    joined = "".join(ordered)
    if joined.isascii() and set(joined.lower()) <= set(_ASCII_ORDER):
        # Loading Unicode's table takes longer than most fits.
        ordered.sort(key=lambda text: (text.lower().translate(_ASCII_RANKS), text.swapcase()))
    else:
        ordered.sort(key=_collator().sort_key)
    return ordered
