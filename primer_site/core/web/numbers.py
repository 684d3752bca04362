"""Numbers as people type them. What could be read in two ways is refused, and nothing is rounded."""

import re
from decimal import Decimal
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

MAX_LENGTH = 50
_PLAIN = re.compile(r"(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"\d*,\d+")
# Thousands are set apart by one mark throughout, and the decimals by another.
_GROUPED = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<mark>[,._'\u2019\s])\d{3}((?P=mark)\d{3})*)((?!(?P=mark))[.,](?P<part>\d+))?"
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,])\d{3}")


def read_number(typed: str, is_whole: bool) -> Decimal:
    """Raises ValidationError."""
    if len(typed := typed.strip()) > MAX_LENGTH:
        raise ValidationError(f"A number has at most {MAX_LENGTH} characters.", "max_length")
    sign, text = ("-", typed[1:]) if typed.startswith(("-", "\u2212")) else ("", typed.removeprefix("+"))
    # 4,000 tokens and 1.125 dollars mean what they usually do. 4.000 tokens and 1,125 dollars may not.
    doubtful = _THOUSANDS_OR_DECIMALS.fullmatch(text)
    if doubtful and doubtful["mark"] == ("." if is_whole else ","):
        large, small = re.sub("[.,]", "", text), plain(Decimal(text.replace(",", ".")))
        raise ValidationError(f"“{typed}” could mean {large} or {small}. Type it without the separator, or as {small}.")
    if _PLAIN.fullmatch(text):
        digits = text
    elif grouped := _GROUPED.fullmatch(text):
        digits = f"{grouped['whole'].replace(grouped['mark'], '')}.{grouped['part'] or 0}"
    elif _DECIMAL_COMMA.fullmatch(text):
        digits = text.replace(",", ".")
    else:
        example = "4000" if is_whole else "0.7"
        raise ValidationError(f"Enter a number, such as {example}. “{typed}” cannot be read as one.", "not_a_number")
    number = Decimal(plain(Decimal(sign + digits)))
    if is_whole and number != number.to_integral_value():
        raise ValidationError(f"Enter a whole number. “{typed}” has decimals.", "not_whole")
    return number


def plain(number: Decimal | float) -> str:
    """Every digit, with no exponent and no zeros after the last decimal."""
    text = f"{Decimal(str(number)):f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def exact_dollars(amount: Decimal | float) -> str:
    """For an amount that someone typed, such as a price or a limit. No digit of it is rounded away."""
    # A float is sure of 15 digits, and a sum of two may have noise after them.
    whole, _, decimals = plain(Decimal(f"{amount:.15g}")).partition(".")
    return f"${int(whole):,}.{decimals.ljust(2, '0')}"


class NumberField(forms.Field):
    """Takes the place of one of Django's integer, float or decimal fields, and keeps its limits."""

    def __init__(self, stock: forms.IntegerField) -> None:
        self.stock = stock
        self.is_whole = not isinstance(stock, forms.FloatField | forms.DecimalField)
        # In a number input, a browser drops what it cannot read: 0,7 is sent as 07, or as a blank.
        hints = {name: value for name, value in stock.widget.attrs.items() if name not in ("min", "max", "step")}
        mode = "numeric" if self.is_whole else "decimal"
        super().__init__(
            widget=forms.TextInput(hints | {"inputmode": mode, "autocomplete": "off"}),
            **{name: getattr(stock, name) for name in ("required", "label", "initial", "help_text", "validators")},
            disabled=stock.disabled,
        )

    def prepare_value(self, value: Any) -> Any:
        return plain(value) if isinstance(value, Decimal | float) else value

    def to_python(self, value: Any) -> Any:
        if value is None or not (typed := str(self.prepare_value(value)).strip()):
            return None
        number = read_number(typed, self.is_whole)
        if isinstance(self.stock, forms.FloatField) and Decimal(str(float(number))) != number:
            raise ValidationError(f"“{typed}” has more digits than can be kept. Use at most 15.", "max_digits")
        return self.stock.to_python(number)
