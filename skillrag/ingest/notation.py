"""What a page shows by position or style, written out on one line."""

import re
import string

_ENDINGS = {"st", "nd", "rd", "th", "er", "re", "e", "ème", "o", "a", "®", "™", "©", "°"}
# A short number that is no price, a symbol such as `m` or `x`, a unit, or a bracket.
_BASE = re.compile(r"(?:(?<![\w$€£¥.,])(?:\d{1,3}|[^\W\d]|[cmkd]m|ft|mc|mol|kg|Hz)|\d[^\W\d]|\))\Z")
_POWER = re.compile(r"[-−+]?[\d.]+|[^\W\d]")
_NOTE = re.compile(r"\[.*\]|\d{1,3}(?:[,–] ?\d{1,3})*|[*†‡§]+")
_ROMAN = "1000 m 900 cm 500 d 400 cd 100 c 90 xc 50 l 40 xl 10 x 9 ix 5 v 4 iv 1 i".split()  # noqa: SIM905


def superscript(before: str, mark: str, is_note: bool = False) -> str:
    """What to write after `before`: `^6` for a power, ` [2]` for a footnote's mark."""
    mark = mark.strip()
    if not mark or (mark.lower() in _ENDINGS and not is_note):
        return mark
    if is_note or mark[0] in "[*†‡§" or (_NOTE.fullmatch(mark) and not _BASE.search(before[-8:])):
        return f" [{mark.strip('[]')}]"
    return f"^{mark}" if _POWER.fullmatch(mark) else f"^({mark})"


def subscript(before: str, mark: str) -> str:
    """`H2O` stays one word, but a digit below a number must not join it."""
    return f"_{mark}" if before[-1:].isdigit() and mark[:1].isdigit() else mark


def grouped(expression: str) -> str:
    return expression if re.fullmatch(r"[\w.]*|\([^()]*\)", expression) else f"({expression})"


def numeral(number: int, style: str) -> str:
    """A list item's number in one of HTML's styles: `1`, `a`, `A`, `i` or `I`."""
    if style not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number)
    text = string.ascii_lowercase[(number - 1) % 26] * ((number + 25) // 26)
    if style in "iI":
        text = ""
        for value, letters in zip(_ROMAN[::2], _ROMAN[1::2], strict=True):
            times, number = divmod(number, int(value))
            text += letters * times
    return text.upper() if style.isupper() else text
