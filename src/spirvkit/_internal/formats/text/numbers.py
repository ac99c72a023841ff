"""Numeric literals, spelled and rounded as SPIRV-Tools does."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from typing import Final

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.formats.binary import limits
from spirvkit._internal.spec import enums

_MAX_DIGITS: Final = 2000  # enough for the widest integer, and for any double written out in full

_INTEGER: Final = re.compile(r"([-+]?)(?:0[xX]([0-9a-fA-F]+)|(0[0-7]*)|([1-9][0-9]*))")
_DECIMAL_FLOAT: Final = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,9})?")
_HEX_FLOAT: Final = re.compile(
    r"[-+]?0[xX](?=\.?[0-9a-fA-F])([0-9a-fA-F]*)(?:\.([0-9a-fA-F]*))?[pP]([-+]?[0-9]+)"
)


class NumberType:
    """How the numbers of one scalar type are written. `name` is its friendly name."""

    def __init__(self, name: str, width: int) -> None:
        self.name = name
        self.width = width
        self.word_count = (width + 31) // 32

    def parse(self, text: str) -> list[int]:
        """The words of a literal, low word first."""
        if len(text) > _MAX_DIGITS:
            raise InvalidModuleError(f"a number has more than {_MAX_DIGITS} digits")
        bits = self._bits_of(text)
        return [bits >> 32 * index & 0xFFFFFFFF for index in range(self.word_count)]

    def format(self, words: tuple[int, ...]) -> str:
        bits = 0
        for word in reversed(words):
            bits = bits << 32 | word
        return self._text_of(bits & (1 << self.width) - 1)

    def _bits_of(self, text: str) -> int:
        raise NotImplementedError

    def _text_of(self, bits: int) -> str:
        raise NotImplementedError


class IntegerType(NumberType):
    def __init__(self, width: int, signed: bool) -> None:
        name = {8: "char", 16: "short", 32: "int", 64: "long"}.get(width)
        prefix = "u" if not signed else "i" if name is None else ""
        super().__init__(prefix + (name or str(width)), width)
        self.signed = signed

    def _bits_of(self, text: str) -> int:
        match = _INTEGER.fullmatch(text)
        if match is None:
            raise InvalidModuleError(f"expected an integer, not {text!r}")
        sign, hexadecimal, octal, decimal = match.groups()
        value: int = int(hexadecimal, 16) if hexadecimal else int(octal, 8) if octal else int(decimal)
        if sign == "-":
            value = -value
        elif hexadecimal and value >> self.width == 0:  # gives bits, the sign bit among them
            return self._value_of(value)
        lowest = -(1 << self.width - 1) if self.signed else 0
        if not lowest <= value < lowest + (1 << self.width):
            kind = "a signed" if self.signed else "an unsigned"
            raise InvalidModuleError(f"{text} does not fit in {kind} integer of {self.width} bits")
        return value

    def _text_of(self, bits: int) -> str:
        return str(self._value_of(bits))

    def _value_of(self, bits: int) -> int:
        return bits - (1 << self.width) if self.signed and bits >> self.width - 1 else bits


class FloatType(NumberType):
    """Infinities and NaNs are hexadecimal floats with the exponent after the largest: `0x1p+128`."""

    def __init__(self, name: str, width: int, fraction_bits: int, has_infinity: bool = True) -> None:
        super().__init__(name, width)
        self._fraction_bits = fraction_bits
        self._sign = 1 << width - 1
        self._bias = (1 << width - fraction_bits - 2) - 1
        self._top_exponent = self._sign - (1 << fraction_bits)
        self._first_not_finite = self._top_exponent if has_infinity else self._sign - 1

    def _bits_of(self, text: str) -> int:
        sign = self._sign if text.startswith("-") else 0
        match = _HEX_FLOAT.fullmatch(text)
        if match is not None:
            whole, fraction, exponent = match.groups("")
            bits = self._encode(int(whole + fraction, 16), int(exponent) - 4 * len(fraction), False)
            return sign | (bits if bits < self._sign else self._top_exponent)
        if _DECIMAL_FLOAT.fullmatch(text) is None:
            raise InvalidModuleError(f"expected a float such as 1.5 or 0x1.8p+0, not {text!r}")
        bits = self._from_decimal(text.lstrip("+-"))
        if bits >= self._first_not_finite:
            raise InvalidModuleError(f"{text} is too large for a float of {self.width} bits")
        return sign | bits

    def _from_decimal(self, text: str) -> int:
        if self.width < 32:  # to the nearest 32-bit float, then towards zero
            significand, exponent = FLOAT32._decode(FLOAT32._from_decimal(text))
            bits = self._encode(significand, exponent, False)
            largest = self._first_not_finite - 1
            is_beyond = bits == largest and math.ldexp(significand, exponent) > self._magnitude(largest)
            return bits + 1 if is_beyond and largest > self._top_exponent else bits
        nearest_double = float(text)
        if math.isinf(nearest_double):
            return self._first_not_finite
        numerator, denominator = nearest_double.as_integer_ratio()
        # Rounding twice goes wrong when the first lands on a tie, so remember which way it went.
        lean = int(Decimal(text).compare(Decimal(nearest_double))) if numerator else 0
        return self._encode((numerator << 64) + lean, 1 - denominator.bit_length() - 64, True)

    def _encode(self, significand: int, exponent: int, to_nearest: bool) -> int:
        """The bits of significand * 2 ** exponent. Too large a number runs over into the sign."""
        biased = significand.bit_length() - 1 + exponent + self._bias
        if significand == 0 or biased < -self.width:
            return 0
        biased = max(biased, 1)
        excess = biased - self._bias - self._fraction_bits - exponent
        if excess <= 0:
            significand <<= -excess
        else:
            if to_nearest:
                significand += (1 << excess - 1) - 1 + (significand >> excess & 1)
            significand >>= excess
        return (biased - 1 << self._fraction_bits) + significand

    def _decode(self, bits: int) -> tuple[int, int]:
        """The significand and exponent of bits without a sign."""
        biased = max(bits >> self._fraction_bits, 1)
        return bits - (biased - 1 << self._fraction_bits), biased - self._bias - self._fraction_bits

    def _magnitude(self, bits: int) -> float:
        significand, exponent = self._decode(bits)
        return math.ldexp(significand, exponent)

    def _text_of(self, bits: int) -> str:
        sign = "-" if bits & self._sign else ""
        bits &= self._sign - 1
        if self.width >= 32 and (bits == 0 or 1 << self._fraction_bits <= bits < self._top_exponent):
            return sign + format(self._magnitude(bits), ".9g" if self.width == 32 else ".17g")
        if bits == 0:
            return sign + "0x0p+0"
        significand, exponent = self._decode(bits)
        fraction_bits = significand.bit_length() - 1
        digits = format(significand << -fraction_bits % 4, "x")[1:].rstrip("0")
        return f"{sign}0x1{'.' if digits else ''}{digits}p{format(exponent + fraction_bits, '+d')}"


INT32: Final = IntegerType(32, True)
UINT32: Final = IntegerType(32, False)
FLOAT32: Final = FloatType("float", 32, 23)

# By the literals of `OpTypeFloat`.
_FLOAT_TYPES: Final[dict[tuple[int, ...], FloatType]] = {
    (16,): FloatType("half", 16, 10),
    (32,): FLOAT32,
    (64,): FloatType("double", 64, 52),
    (16, enums.FPEncoding.BFloat16KHR): FloatType("bfloat16", 16, 7),
    (8, enums.FPEncoding.Float8E4M3EXT): FloatType("fp8e4m3", 8, 3, has_infinity=False),
    (8, enums.FPEncoding.Float8E5M2EXT): FloatType("fp8e5m2", 8, 2),
}


def integer_type(literals: tuple[int, ...]) -> NumberType | None:
    """What an `OpTypeInt` with these literals holds; None if it makes no sense."""
    if len(literals) != 2:
        return None
    width, signedness = literals
    return IntegerType(width, signedness != 0) if 0 < width <= limits.NUMBER_BITS else None


def float_type(literals: tuple[int, ...]) -> NumberType | None:
    """What an `OpTypeFloat` with these literals holds; None if it makes no sense."""
    return _FLOAT_TYPES.get(literals)
