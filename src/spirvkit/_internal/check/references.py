"""The pointers, handles and texel offsets that legalizing has left illegal."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from spirvkit._internal.analysis.legality import Survey, holds_handle
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.config.target import Target
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import AddressingModel

_LOGICAL: Final = (AddressingModel.Logical, AddressingModel.PhysicalStorageBuffer64)
_MOST_SHOWN: Final = 3
_OPTIMIZE: Final = "-O and -Os resolve that where the whole shader is in the module"


def illegal_references(module: Module, target: Target) -> Iterator[Diagnostic]:
    if module.addressing_model not in _LOGICAL:
        return
    survey = Survey(module)
    misplaced = [each for each in survey.misplaced if each.op != op.Undef or holds_handle(each.type)]
    yield from map(_describe, misplaced[:_MOST_SHOWN])
    if not target.name:
        return
    for each in survey.variable_offsets:
        message = "this texel offset is not a constant, which Vulkan allows only in a gather"
        advice = "compute it from constants and loop counters, and use -O or -Os; or add it to the coordinate"
        yield diagnose("variable-offset", each, message, advice)
    if not misplaced and not survey.variable_offsets:
        for each in survey.references.structs_of_handles():
            message = "Vulkan has no struct that holds a texture or a sampler"
            yield diagnose("misplaced-handle", each, message, f"{_OPTIMIZE}, unless it is a uniform")


def _describe(culprit: Instruction) -> Diagnostic:
    if culprit.op == op.FunctionCall:
        message = f"{culprit.callee!r} must be inlined, since no call may pass or return this reference"
        return diagnose("call-not-inlinable", culprit, message, _OPTIMIZE)
    concerned = culprit.pointer.type.pointee if culprit.op == op.Store else culprit.type
    if culprit.op == op.ImageTexelPointer or holds_handle(concerned):
        message = "a texture or sampler may not be chosen, returned, undefined, or kept in a variable"
        return diagnose("misplaced-handle", culprit, message, _OPTIMIZE)
    message = "this pointer may not be chosen, stepped, compared, returned, or kept in a variable or struct"
    return diagnose("misplaced-pointer", culprit, message, _OPTIMIZE)
