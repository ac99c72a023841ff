"""Remove the sampled images and samplers, and arrays of them, that nothing needs.

Loading a handle, indexing an array of them or passing one to a function is no use by itself: what
counts is whether an instruction that an entry point or export can reach does something with it.
Parameters that only receive such handles go too. Bindings keep their numbers, and the report lists
what went. `prune_all_resources` widens the pass to storage images and combined image-samplers.

    %t = OpLoad %image %texture
    OpFunctionCall %void %ignores_it %t      =>     OpFunctionCall %void %ignores_it
"""

from __future__ import annotations

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.pointers import forwards_handle, handle_behind
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_instructions, remove_variables, report_removed
from spirvkit._internal.ir.core import Function, Instruction, fresh_mark
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op


def prune_resources(module: Module, context: Context) -> bool:
    options = context.options
    if options.preserve_bindings:
        return False
    candidates = [each for each in module.variables() if _is_prunable(each, options.prune_all_resources)]
    if not candidates:
        return False
    needs = _Needs(module, options.preserve_interface)
    unused = [variable for variable in candidates if variable not in needs.needed]
    if not unused:
        return False

    reached = set(needs.functions)
    module.functions = [function for function in module.functions if function in reached]
    for function in needs.functions:
        for call in calls.calls_in(function):
            pairs = zip(call.callee.parameters, call.arguments, strict=True)
            call.operands = [call.callee, *[value for name, value in pairs if name not in needs.idle]]
    gone = needs.idle.union(unused)
    for function in needs.functions:
        function.parameters = [each for each in function.parameters if each not in gone]
        remove_instructions(function, gone)
    remove_variables(module, unused)
    report_removed(context.report, module, unused)
    return True


def _is_prunable(variable: Instruction, every_kind: bool) -> bool:
    if variable.storage_class != enums.StorageClass.UniformConstant or calls.is_exported(variable):
        return False
    handle = handle_behind(variable.type)
    if handle is None or every_kind:
        return handle is not None
    if handle.op == op.TypeImage:
        return ImageType(handle).is_sampled
    return handle.op == op.TypeSampler


class _Needs:
    """Which handles are needed, from one backward sweep of each function, callees first."""

    def __init__(self, module: Module, keep_interfaces: bool) -> None:
        self.needed: set[Instruction] = set()
        self.idle: set[Instruction] = set()  # instructions and parameters that hold a handle for nothing
        roots = [entry_point.function for entry_point in module.entry_points]
        roots += [function for function in module.functions if calls.is_exported(function)]
        if keep_interfaces:
            for entry_point in module.entry_points:
                self.needed.update(entry_point.interface)
        handle_types: list[Instruction] = []
        for each in module.globals + module.epilogue:
            if effects.is_type(each.op):
                if handle_behind(each) is not None:
                    handle_types.append(each)
            elif not effects.is_debug(each.op):
                self.needed.update(each.operands)
                roots += [operand for operand in each.operands if isinstance(operand, Function)]
            for decoration in each.decorations:
                self.needed.update(decoration.operands)

        self.functions = calls.reachable_functions(roots)
        self.is_handle = fresh_mark()
        for handle_type in handle_types:
            handle_type.mark = self.is_handle
        self.fixed_signatures = set(roots)
        for function in self.functions:
            self._sweep(function)
        if not self.fixed_signatures.issubset(roots):
            self.needed.update(module.variables())  # a function is used as a value, so anything may happen

    def _sweep(self, function: Function) -> None:
        needed = self.needed
        for variable in function.variables:
            needed.update(variable.operands)
        for block in reversed(function.blocks):
            needed.update(block.phi_inputs.values())
            needed.update(block.terminator.operands)
            for instruction in reversed(block.body):
                self._visit(instruction)
        if function.blocks and function not in self.fixed_signatures:
            for parameter in function.parameters:
                if parameter.type.mark == self.is_handle and parameter not in needed:
                    self.idle.add(parameter)

    def _visit(self, instruction: Instruction) -> None:
        opcode = instruction.op
        if opcode == op.FunctionCall:
            for parameter, argument in zip(instruction.callee.parameters, instruction.arguments, strict=True):
                if parameter not in self.idle:
                    self.needed.add(argument)
        elif (
            instruction.type.mark == self.is_handle
            and forwards_handle(instruction)
            and instruction not in self.needed
        ):
            self.idle.add(instruction)
        elif not effects.is_debug(opcode):
            for operand in instruction.operands:
                if operand.type.mark == self.is_handle:
                    self.needed.add(operand)
                if isinstance(operand, Function):
                    self.fixed_signatures.add(operand)
