"""Pass to the functions that stay only what they need, and by value where that is the same.

A parameter goes if it is unused, or is the same constant in every call. glslang passes even plain
inputs through a pointer to a temporary; one that is only read becomes a value, and `promote` then
removes the temporary.

    OpStore %temporary %x
    OpFunctionCall %void %f %temporary %ignored     =>      OpFunctionCall %void %f %x
"""

from __future__ import annotations

from spirvkit._internal.analysis import calls, memory
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.functions.precision import restore_precision
from spirvkit._internal.spec import effects, enums, families, op


def simplify_parameters(module: Module, context: Context) -> bool:
    if not module.is_shader:
        return False
    changed = False
    loads: dict[Instruction, list[Instruction]] = {}  # what has to come before a call
    sites = _calls_of_private_functions(module)
    for function in calls.callees_first(module):
        _insert_before_calls(function, loads)
        if function in sites and function.parameters and function.blocks:
            changed = _Signature(module, function, sites[function], loads).narrow() or changed
    return restore_precision(module, sites) or changed


def _calls_of_private_functions(module: Module) -> dict[Function, list[Instruction]]:
    """The calls of each function that nothing else knows about."""
    sites: dict[Function, list[Instruction]] = {}
    known: set[Instruction] = {entry_point.function for entry_point in module.entry_points}
    for instruction in module.globals + module.epilogue:
        if not effects.is_debug(instruction.op):
            known.update(instruction.operands)
    for function in module.functions:
        for block in function.blocks:
            for instruction in block.body:
                if instruction.op == op.FunctionCall:
                    sites.setdefault(instruction.callee, []).append(instruction)
                elif instruction.op >= op.EnqueueKernel and not effects.is_debug(instruction.op):
                    for operand in instruction.operands:
                        if operand.op == op.Function:
                            known.add(operand)
    return {
        function: found
        for function, found in sites.items()
        if function not in known and not calls.is_exported(function)
    }


def _insert_before_calls(function: Function, loads: dict[Instruction, list[Instruction]]) -> None:
    if loads:
        for block in function.blocks:
            body: list[Instruction] = []
            for instruction in block.body:
                if instruction.op == op.FunctionCall:
                    body.extend(loads.pop(instruction, []))
                body.append(instruction)
            block.body = body


class _Signature:
    def __init__(
        self,
        module: Module,
        function: Function,
        sites: list[Instruction],
        loads: dict[Instruction, list[Instruction]],
    ) -> None:
        self.module = module
        self.function = function
        self.sites = sites
        self.loads = loads
        self.used: set[Instruction] = set()
        self.not_only_read: set[Instruction] = set()
        for instruction in function.instructions():
            self._note_uses(instruction)
        for block in function.blocks:
            self.used.update(block.phi_inputs.values())
            self.not_only_read.update([root_of(each) for each in block.phi_inputs.values()])

    def _note_uses(self, instruction: Instruction) -> None:
        opcode = instruction.op
        if effects.is_debug(opcode):
            return
        only_reads = effects.is_access_chain(opcode) or (
            opcode == op.Load and memory.is_plain_access(instruction)
        )
        for operand in instruction.operands:
            if operand.op == op.FunctionParameter:
                self.used.add(operand)
            if operand.type.op == op.TypePointer and not only_reads:
                self.not_only_read.add(root_of(operand))

    def narrow(self) -> bool:
        function = self.function
        before = function.parameters
        arguments = [site.arguments for site in self.sites]
        overwritten = self._overwritten_during_call(arguments)
        function.parameters = []
        for site in self.sites:
            site.operands = [function]
        for position, parameter in enumerate(before):
            passed = [each[position] for each in arguments]
            if parameter not in self.used:
                continue
            if effects.is_constant(passed[0].op) and passed.count(passed[0]) == len(passed):
                parameter.replace_with(passed[0])
                continue
            if position not in overwritten and self._is_small_input(parameter, passed):
                parameter = self._take_value(parameter)
                passed = [self._load(site, pointer) for site, pointer in zip(self.sites, passed, strict=True)]
            function.parameters.append(parameter)
            for site, argument in zip(self.sites, passed, strict=True):
                site.operands.append(argument)
        if function.parameters == before:
            return False
        remove_instructions(function, {each for each in before if each not in self.used})
        function.resolve()
        for instruction in function.instructions():
            if instruction.op == op.DebugDeclare and effects.is_constant(instruction.described.op):
                instruction.op = op.DebugValue
        return True

    def _overwritten_during_call(self, arguments: list[list[Instruction]]) -> set[int]:
        """The positions whose memory the callee might change, through that parameter or another."""
        parameters = self.function.parameters
        written = [at for at, each in enumerate(parameters) if each in self.not_only_read]
        found = set(written)
        if written:
            for passed in arguments:
                roots = [root_of(each) for each in passed]
                targets = {roots[at] for at in written}
                # Two of the caller's own parameters may point to the same memory.
                is_unsure = any(each.op != op.Variable for each in targets)
                for at, root in enumerate(roots):
                    if root in targets or (is_unsure and root.op != op.Variable):
                        found.add(at)
        return found

    def _is_small_input(self, parameter: Instruction, arguments: list[Instruction]) -> bool:
        kind = parameter.type
        if any(each.type is not kind or each.has(enums.Decoration.Volatile) for each in arguments):
            return False
        if kind.op != op.TypePointer or kind.storage_class != enums.StorageClass.Function:
            return False
        if any(each.kind != enums.Decoration.RelaxedPrecision for each in parameter.decorations):
            return False
        return all(
            part.op in families.BASIC_TYPES or part.op == op.TypeStruct
            for part in types.nested_types(kind.pointee)
        )

    def _take_value(self, pointer: Instruction) -> Instruction:
        """A new parameter, with a local that holds it in place of the old one."""
        value = pointer.clone()
        value.type = pointer.type.pointee
        local = Builder(self.module, self.function).local(value.type, pointer.name)
        local.decorations = pointer.decorations
        self.function.entry.body.insert(0, Instruction(op.Store, NO_TYPE, [local, value]))
        pointer.replace_with(local)
        return value

    def _load(self, site: Instruction, pointer: Instruction) -> Instruction:
        load = Instruction(op.Load, pointer.type.pointee, [pointer], (), site.location)
        self.loads.setdefault(site, []).append(load)
        return load
