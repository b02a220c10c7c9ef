"""Reads how large a random sample is to be."""

import re
from typing import Any

from fastdoopy.config.options import Text

# Commas must part thousands, so that 0,5 is refused and not taken for five records.
_AMOUNT = r"([1-9]\d{0,2}(?:,\d{3}){1,9}|[\d_]{0,30}\.?\d{1,30}(?:e[-+]?\d\d?)?) *([%kmg]?)"
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


class Amount(Text):
    """An amount is a share, which is read as a float, or a count, which is read as an integer."""

    metavar = "SHARE|N"

    def read_one(self, value: Any) -> int | float:
        from fractions import Fraction

        if match := re.fullmatch(_AMOUNT, str(value).strip().lower()):
            digits, unit = re.sub("[,_]", "", match[1]), match[2]
            number = Fraction(digits) / 100 if unit == "%" else Fraction(digits) * _UNITS[unit]
            is_share = unit == "%" or (not unit and not digits.isdecimal() and number <= 1)
            if is_share and 0 < number <= 1:
                return float(number)
            if not is_share and number >= 1 and number.denominator == 1:
                return int(number)
        raise ValueError(
            f"it must be a share, such as 0.1 or 10%, or a count, such as 5000 or 2M, not {value!r}"
        )
