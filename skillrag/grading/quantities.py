"""Numbers, in digits or in English or Chinese words, with their units and bounds."""

import math
from dataclasses import dataclass
from typing import Literal

import regex

Bound = Literal["", "at least", "at most"]

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ROMAN = "II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI XVII XVIII XIX XX"
_VALUES = {
    **{word: n for words in (_SMALL, _ORDINALS) for n, word in enumerate(words.split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{word: n for n, word in enumerate(_ROMAN.lower().split(), 2)},
    **{digit: n for n, digit in enumerate("零一二三四五六七八九")},
    **{"twice": 2, "两": 2, "〇": 0},
}
_SCALES = {"dozen": 12, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_SCALES |= {"trillion": 1e12, "十": 10, "百": 1e2, "千": 1e3, "万": 1e4, "亿": 1e8}

# What each unit measures, and its size. Months are not a fixed number of days.
_UNIT_TABLE = {
    "time": """1e-9 nanosecond ns; 1e-6 microsecond μs; 1e-3 millisecond ms 毫秒;
        1 second sec 秒钟 秒; 60 minute min 分钟; 3600 hour hr h 小时; 86400 day 天;
        604800 week 周 星期; 2629800 month 个月; 31557600 year yr 年 岁; 315576000 decade""",
    "length": """1e-3 millimetre millimeter mm 毫米; 1e-2 centimetre centimeter cm 厘米;
        1 metre meter m 米; 1e3 kilometre kilometer km 公里 千米; 0.0254 inch inches;
        0.3048 foot feet ft; 0.9144 yard; 1609.344 mile mi""",
    "mass": """1e-3 milligram mg; 1 gram g 克; 1e3 kilogram kilo kg 公斤 千克; 1e6 tonne 吨;
        28.3495 ounce oz; 453.592 pound lb""",
    "volume": "1e-3 millilitre milliliter ml 毫升; 1 litre liter 升",
    "data": """0.125 bit; 1 byte 字节; 1e3 kilobyte kb; 1e6 megabyte mb; 1e9 gigabyte gb;
        1e12 terabyte tb; 1024 kib; 1048576 mib; 1073741824 gib; 1099511627776 tib""",
    "frequency": "1 hz hertz; 1e3 khz; 1e6 mhz; 1e9 ghz",
    "power": "1 watt w; 1e3 kilowatt kw",
    "characters": "1 character char 个字符 字符",
    "words": "1 word",
    "lines": "1 line",
    "pages": "1 page",
    "tokens": "1 token",
    "share": "1 % percent",
    "celsius": "1 °c celsius",
    "fahrenheit": "1 °f fahrenheit",
    "dollars": "1 $ dollar usd 美元",
    "euros": "1 € euro eur 欧元",
    "sterling": "1 £ gbp",
    "yuan": "1 ¥ yuan 元",
    "morning": "1 am a.m",
    "afternoon": "1 pm p.m",
}
_UNITS = {
    name: (measure, float(size))
    for measure, rows in _UNIT_TABLE.items()
    for size, *names in map(str.split, rows.split(";"))
    for name in names
}
_UNITS["s"] = _UNITS["second"]


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_END = r"(?![\p{Latin}\d_])"
_DIGIT = _any_of(" ".join(_SMALL.split()[1:10] + _ORDINALS.split()[1:10]))
_BELOW_100 = rf"(?:{_any_of(_TENS)}(?:[- ]{_DIGIT}{_END})?|{_any_of(_SMALL)}){_END}"
_SCALE = rf"(?:dozen|hundred|thousand|million|billion|trillion){_END}"
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d{1,2}(?!\d))?|(?<![\w.])\.\d+"
_UNIT = "|".join(map(regex.escape, sorted(_UNITS, key=len, reverse=True)))
_ABOVE = "more|greater|larger|bigger|higher|longer|newer|later|above|over|up"
_BELOW = "less|fewer|smaller|lower|shorter|older|earlier|below|under"
QUANTITY = rf"""(?i:
    (?:(?:(?P<least>(?:not?\ (?:{_BELOW})\ than|at\ least|(?:a\ )?minimum\ of|(?:{_ABOVE})\ than
            |over|above|exceeds?)\ |至少|超过|大于)
        |(?P<most>(?:not?\ (?:{_ABOVE})\ than|at\ most|(?:a\ )?maximum\ of|up\ to
            |(?:less|fewer|smaller|lower|shorter|earlier)\ than|under|below)\ |最多|不超过|小于))
        (?P<between>(?-i:\p{{Lu}}\p{{L}}+)\ )?)?
    (?P<currency>[$€£¥]\ ?)?
    (?P<amount>
        (?:(?<![\w)%-])-)?(?:(?<![\p{{Latin}}\d])v(?=\d))?(?:\d+(?:\.\d+){{2,}}|{_DIGITS})
            (?:\ {_SCALE}|[万亿])?
        |(?:{_BELOW_100}|a(?=\ {_SCALE}))(?:\ {_SCALE}(?:(?:\ and)?\ {_BELOW_100})?)*
        |(?:{_any_of(_ORDINALS)}|twice|(?-i:(?=\w\w){_any_of(_ROMAN)})){_END}
        |(?:(?!千[米克])[零〇一二两三四五六七八九十百千万亿])+)
    (?P<half>\ and\ a\ half)?
    (?:(?<=\d)(?:st|nd|rd|th){_END}|(?P<decade>(?<=\d{{3}}0)'?s){_END}
        |(?:[\ -]?|\ degrees\ )(?P<unit>{_UNIT})(?:(?<=\p{{Han}})|s?{_END}))?
    (?:(?P<least>\+(?!\ ?\d)|\ (?:or|and)\ (?:{_ABOVE}){_END}|及?以上|或更[高新])
        |(?P<most>\ (?:or|and)\ (?:{_BELOW}){_END}|及?以下))?
)"""
"""A pattern in verbose mode, whose match `quantity` reads."""

_PART = regex.compile(r"-?[\d.]+(?:e[-+]?\d+)?|[a-z]+|\p{Han}")


@dataclass(frozen=True)
class Quantity:
    value: float
    version: str = ""
    """Its digits, where they count and not its value: Python 3.10 is not Python 3.1."""
    digits: str = ""
    measure: str = ""
    unit_size: float = 1.0
    bound: Bound = ""

    def equals(self, other: "Quantity") -> bool:
        """Units are converted, and a number without a unit takes the other's."""
        if self.version or other.version:
            return self.digits.removesuffix(".0") == other.digits.removesuffix(".0")
        if not (self.measure and other.measure) or self.unit_size == other.unit_size:
            return self.value == other.value and self.comparable(other)
        # A conversion is rounded: 5 miles are 8 km.
        sizes = self.value * self.unit_size, other.value * other.unit_size
        slack = 0.025 if self.measure == "data" and self.value != other.value else 0.01
        return self.measure == other.measure and math.isclose(*sizes, rel_tol=slack)

    def comparable(self, other: "Quantity") -> bool:
        return len({self.measure, other.measure} - {""}) < 2

    @property
    def is_year(self) -> bool:
        return len(self.digits) == 4 and self.digits.isdigit() and 1000 <= self.value <= 2100


def quantity(found: regex.Match[str], names_a_version: bool) -> Quantity:
    amount = found["amount"].lower().replace(",", "")
    digits = regex.sub(r"^v(?=\d)", "", amount)
    unit = (found["currency"] or found["unit"] or "").strip().lower()
    measure, size = ("decade", 1.0) if found["decade"] else _UNITS.get(unit, ("", 1.0))
    bound: Bound = "at least" if found["least"] else "at most" if found["most"] else ""
    if digits.count(".") > 1:
        return Quantity(0.0, digits, digits, bound=bound)
    value = _value(digits) + 0.5 * bool(found["half"])
    is_version = "." in digits and not unit and " " not in digits
    is_version &= names_a_version or digits != amount or digits.endswith((".10", ".20"))
    return Quantity(value, digits if is_version else "", digits, measure, size, bound)


def _value(amount: str) -> float:
    total, group, last = 0.0, 0.0, 0.0
    parts = _PART.findall(amount.replace("-", " ") if amount[0].isalpha() else amount)
    if len(parts) > 1 and all(part in "零〇一二三四五六七八九" for part in parts):
        return float("".join(str(_VALUES[part]) for part in parts))
    for part in parts:
        scale = _SCALES.get(part, 0)
        if scale > 1000 or part == "thousand":
            total, group, last = total + ((group + last) or 1) * scale, 0, 0
        elif scale:
            group, last = group + (last or 1) * scale, 0
        elif part not in ("a", "and"):
            last += _VALUES[part] if part in _VALUES else float(part)
    return float(f"{total + group + last:.15g}")
