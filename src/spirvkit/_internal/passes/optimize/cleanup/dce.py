"""Remove the instructions, functions and globals that no entry point or export needs.

Outputs stay, since the next stage may read them, and so do variables that matter by being declared.
Debug information keeps no variable alive. Resources that go are listed in the report.

    layout(binding = 3) uniform sampler2D unused;
    float helper() { ... }                          =>      void main() { }
    void main() { helper(); }
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.pointers import may_be_aliased
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_instructions, remove_variables, report_removed
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Frame, Function, Instruction, Location, Span, fresh_mark
from spirvkit._internal.ir.module import Module, is_interned
from spirvkit._internal.passes.optimize.cleanup.dead_code import DeadCode
from spirvkit._internal.spec import effects, enums, op

# Declaring one of these inputs turns on shading per sample.
_PER_SAMPLE: Final = (enums.BuiltIn.SampleId, enums.BuiltIn.SamplePosition)
_SEEN_BY_OTHER_STAGES: Final = (
    enums.StorageClass.Output,
    enums.StorageClass.IncomingRayPayloadKHR,
    enums.StorageClass.IncomingCallableDataKHR,
    enums.StorageClass.TaskPayloadWorkgroupEXT,
)
# The NV ray tracing instructions name these by their location, not by id.
_NAMED_BY_LOCATION: Final = (
    enums.StorageClass.RayPayloadKHR,
    enums.StorageClass.CallableDataKHR,
    enums.StorageClass.HitObjectAttributeNV,
)


def dce(module: Module, context: Context) -> bool:
    changed = len(remove_dead_code(module, context, module.functions)) > 0
    return remove_dead_globals(module, context) or changed


def remove_dead_code(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    """It looks at all functions, since a call may go once its callee has changed."""
    dead_code = DeadCode(module)
    return [each for each in calls.callees_first(module) if dead_code.remove_from(each)]


def remove_dead_globals(module: Module, context: Context) -> bool:
    reached = _Reached(module, context)
    functions = [function for function in module.functions if function.mark == reached.mark]
    dead = [each for each in module.globals if each.mark != reached.mark]
    if not dead and len(functions) == len(module.functions):
        return False
    for function in module.functions:
        if function.mark != reached.mark:
            function.graph = None  # which refers back to it
    module.functions = functions
    variables = [each for each in dead if effects.is_variable(each.op)]
    others = [each for each in dead if not effects.is_variable(each.op)]
    for function in reached.describing_globals:
        remove_instructions(function, set(variables))
    module.remove_globals(others)
    if variables:
        remove_variables(module, variables)
        report_removed(context.report, module, variables)
    return True


class _Reached:
    """Marks every function and global that the roots lead to."""

    def __init__(self, module: Module, context: Context) -> None:
        self.mark = fresh_mark()
        self.pending: list[Instruction] = []
        self.describing_globals: dict[Function, None] = {}
        self._location: Location | None = None
        self._frames: set[Frame] = set()

        for entry_point in module.entry_points:
            self._need(entry_point.function)
            for variable in entry_point.interface:
                if context.options.preserve_interface or _matters_unused(variable):
                    self._need(variable)
        for instruction in module.preamble + module.epilogue:
            self._need(instruction)
        for instruction in module.globals:
            if is_root(instruction, context):
                self._need(instruction)
        for function in module.functions:
            if calls.is_exported(function):
                self._need(function)
        while self.pending:
            instruction = self.pending.pop()
            self._need_references(instruction)
            if isinstance(instruction, Function):
                self._need_body(instruction)

    def _need(self, instruction: Instruction) -> None:
        if instruction.mark != self.mark:
            instruction.mark = self.mark
            self.pending.append(instruction)

    def _need_body(self, function: Function) -> None:
        for mode in function.execution_modes:
            for operand in mode.operands:
                self._need(operand)
        self._need_all(function.parameters, function)
        self._need_all(function.variables, function)
        for block in function.blocks:
            self._need_all(block.phis, function)
            self._need_all(block.body, function)
            self._need(block.terminator)
        for block in function.blocks:
            if block.phi_inputs:
                for value in block.phi_inputs.values():
                    self._need(value)

    def _need_all(self, instructions: list[Instruction], function: Function) -> None:
        for instruction in instructions:
            if instruction.mark != self.mark:
                instruction.mark = self.mark
                self._need_references(instruction)
            if effects.is_debug(instruction.op):
                for operand in instruction.operands:
                    if calls.is_global_variable(operand):
                        self.describing_globals[function] = None

    def _need_references(self, instruction: Instruction) -> None:
        self._need(instruction.type)
        is_debug = effects.is_debug(instruction.op)
        for operand in instruction.operands:
            if not (is_debug and calls.is_global_variable(operand)):
                self._need(operand)
        for decoration in instruction.decorations:
            for operand in decoration.operands:
                self._need(operand)
        location = instruction.location
        if location is not None and location is not self._location:
            self._location = location
            self._need_location(location)

    def _need_location(self, location: Location) -> None:
        self._need_file(location.span)
        self._need_file(location.debug_span)
        if location.scope is not None:
            self._need(location.scope.resolved())
        if location.inlined_at is not None:
            self._need(location.inlined_at.resolved())
        frame = location.frame
        while frame is not None and frame not in self._frames:
            self._frames.add(frame)
            self._need(frame.callee.resolved())
            self._need_file(frame.call_site)
            frame = frame.caller

    def _need_file(self, span: Span | None) -> None:
        if span is not None:
            self._need(span.file.resolved())


def _matters_unused(variable: Instruction) -> bool:
    """Whether listing this variable in an interface means something even if no code uses it.

    Workgroup blocks overlap, so the initializer of one also fills the others.
    """
    if variable.storage_class == enums.StorageClass.Input:
        built_in = variable.decoration_value(enums.Decoration.BuiltIn)
        decorations = variable.decorations + types.without_arrays(variable.type.pointee).decorations
        return built_in in _PER_SAMPLE or any(each.kind == enums.Decoration.Sample for each in decorations)
    if variable.storage_class == enums.StorageClass.Workgroup:
        return len(variable.operands) > 0 and may_be_aliased(variable)
    return variable.storage_class in _SEEN_BY_OTHER_STAGES


def is_root(instruction: Instruction, context: Context) -> bool:
    opcode = instruction.op
    if effects.is_type(opcode):
        return False
    if effects.is_variable(opcode):
        return (
            calls.is_exported(instruction)
            or (context.options.preserve_bindings and instruction.has(enums.Decoration.Binding))
            or (
                instruction.has(enums.Decoration.Location) and instruction.storage_class in _NAMED_BY_LOCATION
            )
        )
    if is_interned(opcode) or effects.is_spec_constant(opcode):
        # A value for an override that the text lacks is refused, where Vulkan ignores it.
        is_kept = context.options.preserve_spec_constants or context.target.is_text
        return instruction.has(enums.Decoration.BuiltIn) or (
            is_kept and instruction.has(enums.Decoration.SpecId)
        )
    return opcode != op.DebugInlinedAt
