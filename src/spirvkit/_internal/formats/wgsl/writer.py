"""From a module that is lowered for WebGPU to WGSL.

Each function goes three steps. `code` turns its blocks into plain statements, `tree` nests them as the
control flow says, and prints them. What WGSL has no way to say is refused.
"""

from __future__ import annotations

from spirvkit._internal.analysis import calls
from spirvkit._internal.edit import edges
from spirvkit._internal.formats.wgsl.code.folding import writes_memory
from spirvkit._internal.formats.wgsl.code.values import ModuleScope
from spirvkit._internal.formats.wgsl.discards import bare_discards
from spirvkit._internal.formats.wgsl.functions import FunctionWriter
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression
from spirvkit._internal.formats.wgsl.syntax.names import identifier
from spirvkit._internal.formats.wgsl.tree.printing import compacted
from spirvkit._internal.formats.wgsl.variables import declare_overrides, declare_variables
from spirvkit._internal.formats.wgsl.waivers import waivers
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, StorageClass


class Written:
    """The text, the name that it gives each entry point, in their order, and each override."""

    def __init__(self, text: str, entry_points: list[str], overrides: dict[Instruction, str]) -> None:
        self.text = text
        self.entry_points = entry_points
        self.overrides = overrides


def write_wgsl(module: Module, is_compact: bool, required: list[str]) -> Written:
    """Compact text has short names and no spare space. `required` are the language features that it uses."""
    scope = ModuleScope(is_compact)
    entry_names = _name_entry_points(module, scope)
    entries = [each.function for each in module.entry_points]
    functions = calls.reachable_functions(entries)
    for function in module.functions:
        edges.tidy(module, function)
    scope.bare_discards = bare_discards(functions)
    uniformity = waivers(module, scope.bare_discards)
    scope.acting.update(uniformity.uniform_loads)
    scope.implied = uniformity.implied_barriers
    stage_variables: dict[Function, list[Instruction]] = {}
    for function in functions:
        _adopt_hints(function)
        used = stage_variables[function] = _stage_variables(function, stage_variables)
        scope.inputs[function] = [each for each in used if each.storage_class == StorageClass.Input]
        if writes_memory(function, scope.acting):
            scope.acting.add(function)
    entered = set(entries)
    called = [each for each in functions if each not in entered]
    shared = {variable for function in called for variable in stage_variables[function]}

    overrides = declare_overrides(module, scope)
    variables = declare_variables(
        module, [each for each in module.variables() if _is_global(each, shared)], scope
    )
    for function in called:
        scope.known[function] = Expression(scope.names.give(function.name, "function"))
    code = [FunctionWriter(each, scope, uniformity.waived.get(each, [])).write_function() for each in called]
    for entry_point, name in zip(module.entry_points, entry_names, strict=True):
        function = entry_point.function
        writer = FunctionWriter(function, scope, uniformity.waived.get(function, []))
        code.append(writer.write_entry_point(entry_point, name, stage_variables[function]))

    if scope.types.has_halves:
        scope.extensions.add("f16")
    sections = [
        "\n".join([f"enable {each};" for each in sorted(scope.extensions)]),
        "\n".join([f"requires {each};" for each in required]),
        "\n".join(overrides),
        *scope.types.declarations,
        *scope.constants.declarations,
        "\n".join(variables),
        *code,
    ]
    text = "\n\n".join([each for each in sections if each]) + "\n"
    return Written(compacted(text) if is_compact else text, entry_names, _override_names(module, scope))


def _name_entry_points(module: Module, scope: ModuleScope) -> list[str]:
    """They choose first, since the host asks for them by name."""
    return [scope.names.keep(identifier(each.name) or "main") for each in module.entry_points]


def _adopt_hints(function: Function) -> None:
    """A load of a variable that is still there needs no second name."""
    for block in function.blocks:
        for each in block.phis + block.body:
            if each.hint is not None and not each.name:
                is_whole_load = each.op == op.Load and each.pointer.op in (op.Variable, op.FunctionParameter)
                each.name = each.name if is_whole_load else each.hint


def _stage_variables(function: Function, of_callees: dict[Function, list[Instruction]]) -> list[Instruction]:
    """The inputs and outputs that a function or its callees use."""
    used: dict[Instruction, None] = {}
    for block in function.blocks:
        for each in block.body:
            if each.op == op.FunctionCall:
                used.update(dict.fromkeys(of_callees[each.callee]))
            elif each.operands and each.pointer.op == op.Variable and _is_of_stage(each.pointer):
                used[each.pointer] = None
    return list(used)


def _is_of_stage(variable: Instruction) -> bool:
    return variable.storage_class == StorageClass.Input or variable.storage_class == StorageClass.Output


def _is_global(variable: Instruction, shared: set[Instruction]) -> bool:
    return not _is_of_stage(variable) or (
        variable.storage_class == StorageClass.Output and variable in shared
    )


def _override_names(module: Module, scope: ModuleScope) -> dict[Instruction, str]:
    return {each: scope.known[each].text for each in module.globals if each.has(Decoration.SpecId)}
