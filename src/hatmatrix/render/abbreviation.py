"""Short, distinct names for narrow columns, as R's `abbreviate` makes them."""

from collections import Counter
from collections.abc import Callable, Sequence

_DISPENSABLE: tuple[Callable[[str, bool], bool], ...] = (
    lambda letter, ends_word: letter in "aeiou" and ends_word,
    lambda letter, ends_word: letter in "aeiou",
    lambda letter, ends_word: letter.islower() and ends_word,
    lambda letter, ends_word: letter.islower(),
    lambda letter, ends_word: letter != " ",
)


def _shortened(name: str, length: int) -> str:
    """Drop letters from the right, the least telling first, but never the start of a word."""
    letters = list(name.strip())
    spaces = letters.count(" ")
    for dispensable in _DISPENSABLE:
        for k in range(len(letters) - 1, 0, -1):
            ends_word = letters[k + 1 : k + 2] in ([], [" "])
            if (
                len(letters) - spaces > length
                and letters[k - 1] != " "
                and dispensable(letters[k], ends_word)
            ):
                del letters[k]
    for k in range(len(letters) - 1, 0, -1):
        if len(letters) > length and letters[k] == " ":
            del letters[k]
    return "".join(letters)


def abbreviated(names: Sequence[str], length: int = 4) -> list[str]:
    short = dict.fromkeys(names, "")
    unsettled = list(short)
    while unsettled and length <= max(map(len, names)) + 4:
        short.update({name: _shortened(name, length) for name in unsettled})
        counts = Counter(short.values())
        unsettled = [name for name in short if counts[short[name]] > 1]
        length += 1
    return [short[name] for name in names]
