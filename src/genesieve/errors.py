"""The one error that users are meant to see, and the phrases that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A fault in the config or the data. The message names the place, the cause and the remedy."""


def examples(values: Iterable[object], limit: int = 5) -> str:
    """Quote the first few values: ``'a', 'b' and 3 more``."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:limit])
    return f"{shown} and {len(texts) - limit:,} more" if len(texts) > limit else shown


def suggest(word: str, options: Iterable[str]) -> str:
    """`` Did you mean 'x'?`` for the nearest option, or nothing if none is near."""
    folded = {option.casefold(): option for option in options}
    nearest = get_close_matches(word.casefold(), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
