"""The bits of a ballot: four words, with one bit for each invocation of a subgroup."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.config.webgpu import LARGEST_SUBGROUP
from spirvkit._internal.emit import BOOL, U32, Code, Value, glsl, select
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Scope

WORD_BITS: Final = 32
NO_BIT: Final = 0xFFFFFFFF
_STARTS: Final = list(range(0, LARGEST_SUBGROUP, WORD_BITS))


def active(code: Code) -> Value:
    scope, always = code.value(Scope.Subgroup), code.value(True, BOOL)
    return code.emit(op.GroupNonUniformBallot, code.type(U32, len(_STARTS)), scope, always)


def below(end: Value) -> Value:
    """The ballot of the invocations before `end`."""
    counts = glsl.max(end.splat(len(_STARTS)), _STARTS) - _STARTS
    beyond = counts.like(NO_BIT) << (counts & WORD_BITS - 1)
    return select(counts > WORD_BITS - 1, NO_BIT, ~beyond)


def between(start: Value, end: Value) -> Value:
    return below(start) ^ below(end)


def search(ballot: Value, is_lowest: bool) -> Value:
    """The number of the lowest or the highest bit that is set, or NO_BIT."""
    within = glsl.find_lsb(ballot) if is_lowest else glsl.find_msb(ballot)
    # An empty word gives all ones, which is the largest unsigned number and the only negative one here.
    return (within | _STARTS).fold(op.GlslUMin if is_lowest else op.GlslSMax)


def word_with(ballot: Value, invocation: Value) -> Value:
    """The word that has an invocation's bit, shifted so that it is the lowest."""
    return ballot[invocation / WORD_BITS] >> (invocation & WORD_BITS - 1)


def has(ballot: Value, invocation: Value) -> Value:
    return word_with(ballot, invocation) & 1 == 1
