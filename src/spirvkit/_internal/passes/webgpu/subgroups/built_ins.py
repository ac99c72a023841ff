"""Compute an invocation's place among the emulated subgroups.

gl_SubgroupInvocationID     =>     gl_LocalInvocationIndex % size
gl_SubgroupID               =>     gl_LocalInvocationIndex / size
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.emit import Code, Value, built_in, compute_inputs
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.webgpu.override_sizes import invocations
from spirvkit._internal.spec.enums import BuiltIn, ExecutionModel

_OF_SUBGROUPS: Final = (
    *(BuiltIn.SubgroupSize, BuiltIn.SubgroupLocalInvocationId),
    *(BuiltIn.SubgroupId, BuiltIn.NumSubgroups),
)


def compute_built_ins(module: Module, size: int) -> bool:
    def value_of(code: Code, entry_point: EntryPoint, which: int) -> Value:
        if which == BuiltIn.SubgroupSize:
            return code.value(size)
        if entry_point.model != ExecutionModel.GLCompute:  # and so it is alone
            return code.value(0)
        if which == BuiltIn.NumSubgroups:
            return (code.value(invocations(module, entry_point.function)) + (size - 1)) / size
        index = built_in(code, entry_point, BuiltIn.LocalInvocationIndex)
        return index / size if which == BuiltIn.SubgroupId else index & size - 1

    return compute_inputs(module, _OF_SUBGROUPS, value_of)
