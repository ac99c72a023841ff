"""The arithmetic that all layout rules share."""

from __future__ import annotations


def round_up(number: int, multiple: int) -> int:
    return (number + multiple - 1) // multiple * multiple


def vector_alignment(scalar_size: int, lanes: int) -> int:
    return scalar_size * (4 if lanes == 3 else lanes)
