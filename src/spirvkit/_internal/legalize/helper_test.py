"""Keep a test for helper invocations true after a demotion, in a version before SPIR-V 1.6.

There the built-in is undefined once the invocation is demoted, and only the instruction knows.

    %is_helper = OpLoad %bool %HelperInvocation     =>     %is_helper = OpIsHelperInvocationEXT %bool
"""

from __future__ import annotations

from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.edit.rewriting import find
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, Decoration


def ask_for_helpers(module: Module) -> None:
    flags = {
        each
        for each in module.variables()
        if each.decoration_value(Decoration.BuiltIn) == BuiltIn.HelperInvocation
    }
    if not flags or not find(module, frozenset([op.DemoteToHelperInvocation])):
        return
    for each in find(module, frozenset([op.Load])):
        if root_of(each.pointer) in flags:
            each.become(op.IsHelperInvocationEXT, [])
