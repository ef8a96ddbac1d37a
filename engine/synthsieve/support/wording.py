"""Counts, numbers and long names as they are put into sentences."""


def counted(count: int, noun: str) -> str:
    """Return the count with its noun, as in "1 batch" or "1,200 records"."""
    if count != 1:
        noun += "es" if noun.endswith("ch") else "s"
    return f"{count:,} {noun}"


def number(value: float | None) -> str:
    """Return a figure with three significant digits, or whole from 1,000 up. A missing one is a dash."""
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def clipped(text: str, most: int) -> str:
    """Return the text in at most so many characters. The middle goes, since names often differ at the end."""
    if len(text) <= most:
        return text
    head, tail = most // 2, (most - 1) // 2
    return f"{text[:head]}…{text[-tail:]}"
