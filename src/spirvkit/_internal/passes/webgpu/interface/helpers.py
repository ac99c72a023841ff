"""Tell whether an invocation is a helper: it is one if it covers no sample, and once it is demoted.

                                is_helper = gl_SampleMaskIn[0] == 0;
if (far) demote;         =>     if (far) { is_helper = true; demote; }
x = gl_HelperInvocation;        x = is_helper;
"""

from __future__ import annotations

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.edit.stage_copies import make_private
from spirvkit._internal.emit import Code, Value, built_in_of, prologue, replace, replace_opcodes
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, StorageClass


def flag_helpers(module: Module, context: Context) -> bool:
    inputs = [
        each
        for each in module.variables()
        if each.decoration_value(Decoration.BuiltIn) == BuiltIn.HelperInvocation
    ]
    tests = find(module, frozenset([op.IsHelperInvocationEXT]))
    if not inputs and not tests:
        return False
    make_private(module, inputs)
    flag = module.variable(StorageClass.Private, module.bool_type(), "is_helper")
    for each in inputs:
        each.replace_with(flag)
    module.resolve()
    replace(module, tests, lambda code, _: code.place(flag).load())
    for entry_point in module.entry_points:
        if flag in globals_used(entry_point.function):
            mask = built_in_of(
                module, entry_point, BuiltIn.SampleMask, module.array_type(module.uint_type(), 1)
            )
            mask.decorate(Decoration.Flat)
            with prologue(module, entry_point.function) as code:
                code.place(flag).store(code.place(mask)[0].load() == 0)

    def note(code: Code, demotion: Instruction) -> Value:
        code.place(flag).store(True)
        return code.keep(demotion.clone())

    replace_opcodes(module, [op.DemoteToHelperInvocation], note)
    return True
