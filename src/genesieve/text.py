"""What all of the user's text files have in common: their encodings, and their words for a missing value."""

from math import inf

from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MISSING_LABELS = ("", "NA", "NaN", "N/A", "n/a", "#NA", "#N/A", ".")


def encoding_of(sample: bytes) -> str | None:
    """The first of `ENCODINGS` that fits. The library's own ranking goes by likeness to prose."""
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=inf, preemptive_behaviour=False)
    return min((match.encoding for match in matches), key=ENCODINGS.index, default=None)
