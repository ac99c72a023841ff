"""Reductions in clusters, and scans of any operation, as trees of shuffles.

A shuffle from an inactive invocation gives nonsense, so the ballot of the active ones chooses each partner.
"""

from __future__ import annotations

import math
from typing import Final

from spirvkit._internal.config.webgpu import LARGEST_SUBGROUP
from spirvkit._internal.emit import Value, glsl, select
from spirvkit._internal.ir import constants
from spirvkit._internal.passes.webgpu.arithmetic import ballots
from spirvkit._internal.passes.webgpu.arithmetic.ballots import NO_BIT, WORD_BITS
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Scope

OPERATIONS: Final = {
    op.GroupNonUniformIAdd: op.IAdd,
    op.GroupNonUniformFAdd: op.FAdd,
    op.GroupNonUniformIMul: op.IMul,
    op.GroupNonUniformFMul: op.FMul,
    op.GroupNonUniformSMin: op.GlslSMin,
    op.GroupNonUniformUMin: op.GlslUMin,
    op.GroupNonUniformFMin: op.GlslNMin,
    op.GroupNonUniformSMax: op.GlslSMax,
    op.GroupNonUniformUMax: op.GlslUMax,
    op.GroupNonUniformFMax: op.GlslNMax,
    op.GroupNonUniformBitwiseAnd: op.BitwiseAnd,
    op.GroupNonUniformBitwiseOr: op.BitwiseOr,
    op.GroupNonUniformBitwiseXor: op.BitwiseXor,
}
_LEVELS: Final = [1 << each for each in range(LARGEST_SUBGROUP.bit_length() - 1)]


def shuffle(value: Value, source: Value) -> Value:
    return value.code.emit(op.GroupNonUniformShuffle, value.type, Scope.Subgroup, value, source)


def reduce_in_clusters(opcode: int, value: Value, size: Value, own: Value) -> Value:
    """At each level, all active invocations in one half of a cluster hold that half's result."""
    active, known_size = ballots.active(value.code), constants.splat_bits(size.instruction)
    for half in [each for each in _LEVELS if known_size is None or each < known_size]:
        start = (own ^ half) & -half
        if half < WORD_BITS:
            partner = start | glsl.find_lsb(ballots.word_with(active, start) & (1 << half) - 1)
        else:
            partner = ballots.search(active & ballots.between(start, start + half), True)
        exists = partner != NO_BIT
        if known_size is None:
            exists &= size.like(half) < size
        value = _joined(opcode, value, exists, select(exists, partner, own))
    return value


def scan(opcode: int, value: Value, is_inclusive: bool, own: Value) -> Value:
    """Each invocation links to the active one before it, and each level doubles the length of the links."""
    link = ballots.search(ballots.active(value.code) & ballots.below(own), False)
    if not is_inclusive:
        exists = link != NO_BIT
        value = select(exists, shuffle(value, select(exists, link, own)), identity(opcode, value.width))
    for level in _LEVELS:
        exists = link != NO_BIT
        source = select(exists, link, own)
        value = _joined(opcode, value, exists, source)
        if level != _LEVELS[-1]:
            link = shuffle(link, source)
    return value


def _joined(opcode: int, value: Value, exists: Value, source: Value) -> Value:
    return select(exists, value.apply(OPERATIONS[opcode], shuffle(value, source)), value)


def identity(opcode: int, width: int) -> float:
    sign = 1 << width - 1
    identities = {
        op.GroupNonUniformIMul: 1,
        op.GroupNonUniformFMul: 1,
        op.GroupNonUniformSMin: sign - 1,
        op.GroupNonUniformSMax: sign,
        op.GroupNonUniformUMin: -1,
        op.GroupNonUniformBitwiseAnd: -1,
        op.GroupNonUniformFMin: math.inf,
        op.GroupNonUniformFMax: -math.inf,
    }
    return identities.get(opcode, 0)
