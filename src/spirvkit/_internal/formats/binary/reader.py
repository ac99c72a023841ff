"""Bytes to IR."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.base.errors import InvalidModuleError, UnsupportedError
from spirvkit._internal.edit import edges
from spirvkit._internal.formats.binary import declaration_rules, limits, locations, opencl_debug
from spirvkit._internal.formats.binary.decoder import Decoder
from spirvkit._internal.formats.binary.function_reader import FunctionReader
from spirvkit._internal.formats.binary.words import Words
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import (
    NO_TYPE,
    WHOLE,
    Block,
    Decoration,
    Function,
    Instruction,
    Location,
    fresh_mark,
)
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import effects, grammar, op

_PREAMBLE: Final = frozenset(
    [
        *(
            op.Source,
            op.SourceContinued,
            op.SourceExtension,
            op.ModuleProcessed,
            op.SamplerImageAddressingModeNV,
        ),
        *(op.ConditionalCapabilityINTEL, op.ConditionalExtensionINTEL, op.ConditionalEntryPointINTEL),
    ]
)
_CONTINUED: Final = {
    op.TypeStructContinuedINTEL: op.TypeStruct,
    op.ConstantCompositeContinuedINTEL: op.ConstantComposite,
    op.SpecConstantCompositeContinuedINTEL: op.SpecConstantComposite,
    op.DebugSourceContinued: op.DebugSource,
}
_OTHER_GLOBALS: Final = frozenset(
    [
        *(
            op.Undef,
            op.String,
            op.ExtInstImport,
            op.ExtInst,
            op.ExtInstWithForwardRefsKHR,
            op.Variable,
            op.UntypedVariableKHR,
        ),
        *(op.GraphConstantARM, op.PoisonKHR, op.AsmTargetINTEL, op.AsmINTEL, op.ConditionalCopyObjectINTEL),
        *(op.AliasDomainDeclINTEL, op.AliasScopeDeclINTEL, op.AliasScopeListDeclINTEL),
    ]
)


def read(data: bytes) -> Module:
    decoder = Decoder(Words(data))
    reader = _Reader(decoder)
    try:
        reader.read_instructions()
    except (InvalidModuleError, UnsupportedError) as error:
        raise type(error)(f"word {decoder.start}: {error}") from None
    return reader.finish()


class _Reader:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.words = decoder.words
        self.module = Module(self.words.at(1))
        self.module.generator = self.words.at(2)
        self.declaration_mark = fresh_mark()
        self.value_mark = self.declaration_mark + 1
        self.location: Location | None = None
        self.body: FunctionReader | None = None
        self.annotations: dict[Instruction, list[Decoration]] = {}
        self.forward_pointers: dict[Instruction, None] = {}
        self.nesting: dict[Instruction, int] = {}
        self.unsorted: list[Function] = []
        self.late: set[Instruction] = set()
        self.group_decorations = 0
        self.has_memory_model = False
        self.has_merged = False
        self.has_calls = False
        self.in_graph = False

    def read_instructions(self) -> None:
        start = grammar.HEADER_WORDS
        for result in self.decoder.create_objects():
            self.decoder.start = start
            first_word = self.words.at(start)
            opcode = first_word & 0xFFFF
            end = start + (first_word >> 16)
            if (result is not None or self.body is not None) and len(self.annotations) > 0:
                self.attach_annotations(opcode)
            if self.body is not None:
                self.read_local(self.body, opcode, result, start + 1, end)
            elif not self.read_module_property(opcode, start + 1, end):
                self.read_global(self.decode(opcode, result, start + 1, end))
            start = end

    def finish(self) -> Module:
        module = self.module
        if self.body is not None:
            raise InvalidModuleError(f"{self.body.function!r} has no end; is the file cut off?")
        if not self.has_memory_model:
            raise InvalidModuleError("there is no OpMemoryModel; is the file cut off?")
        for pointer in self.forward_pointers:
            if pointer.op == op.TypePointer and pointer.pointee.op != op.TypeStruct:
                raise InvalidModuleError(f"{pointer!r} is declared ahead, but does not point to a struct")
        self.attach_annotations(op.Nop)
        if self.has_merged:
            module.resolve_globals()
        for function in self.unsorted:
            _sort_blocks(module, function)
        if self.has_calls:
            calls.reject_recursion(module)
        if self.decoder.opencl_debug_set is not None:
            opencl_debug.detach_functions(module)
        return module

    def decode(self, opcode: int, result: Instruction | None, start: int, end: int) -> Instruction:
        instruction = Instruction(opcode, NO_TYPE, []) if result is None else result
        instruction.location = self.location
        self.decoder.fill(instruction, start, end)
        return instruction

    def read_module_property(self, opcode: int, start: int, end: int) -> bool:
        """Read what the IR does not keep as an instruction. False for any other opcode."""
        decoder = self.decoder
        module = self.module
        words = self.words
        if opcode == op.Name:
            decoder.value(start).name = words.string(start + 1, end)
        elif opcode == op.MemberName:
            struct = decoder.value(start)
            if struct.member_names is None:
                struct.member_names = {}
            struct.member_names[words.at(start + 1)] = words.string(start + 2, end)
        elif opcode in (op.Decorate, op.DecorateId, op.DecorateString):
            self.annotations_of(start).append(self.decoration(opcode, WHOLE, start + 1, end))
        elif opcode in (op.MemberDecorate, op.MemberDecorateIdEXT, op.MemberDecorateString):
            self.annotations_of(start).append(self.decoration(opcode, words.at(start + 1), start + 2, end))
        elif opcode == op.GroupDecorate or opcode == op.GroupMemberDecorate:
            self.apply_group(opcode, start, end)
        elif opcode == op.Capability:
            module.require(words.at(start))
            limits.enforce(len(module.capabilities), limits.DECLARATIONS, "capabilities")
        elif opcode == op.Extension:
            module.require_extension(words.string(start, end))
            limits.enforce(len(module.extensions), limits.DECLARATIONS, "extensions")
        elif opcode == op.MemoryModel:
            module.addressing_model, module.memory_model = words.at(start), words.at(start + 1)
            self.has_memory_model = True
        elif opcode == op.EntryPoint:
            interface = decoder.values_in(words.string_end(start + 2, end), end)
            for variable in interface:
                if not effects.is_variable(variable.op):
                    raise InvalidModuleError(f"{variable!r} is in an interface list, but is no variable")
            function = decoder.function(start + 1)
            module.entry_points.append(
                EntryPoint(words.at(start), function, words.string(start + 2, end), interface)
            )
        elif opcode == op.ExecutionMode or opcode == op.ExecutionModeId:
            function = decoder.function(start)
            function.execution_modes = (
                *function.execution_modes,
                self.decoration(opcode, WHOLE, start + 1, end),
            )
            limits.enforce(len(function.execution_modes), limits.DECLARATIONS, "execution modes")
        elif opcode == op.TypeForwardPointer:
            pointer = decoder.value(start)
            if not types.is_pointer(pointer):
                raise InvalidModuleError(f"{pointer!r} is declared ahead, but is no pointer type")
            self.forward_pointers[pointer] = None
        else:
            return opcode == op.Nop or opcode == op.DecorationGroup
        return True

    def decoration(self, opcode: int, member: int, start: int, end: int) -> Decoration:
        kind = self.words.at(start)
        if opcode in (op.DecorateId, op.MemberDecorateIdEXT, op.ExecutionModeId):
            return Decoration(kind, (), member, tuple(self.decoder.values_in(start + 1, end)))
        is_string = opcode == op.DecorateString or opcode == op.MemberDecorateString
        return Decoration(kind, self.words.between(start + 1, end), member, (), is_string)

    def annotations_of(self, position: int) -> list[Decoration]:
        target = self.decoder.value(position)
        if target.mark != 0 and target.op != op.String and target.op != op.ExtInstImport:
            raise InvalidModuleError(f"a decoration of {target!r} stands after it")
        return self.annotations.setdefault(target, [])

    def apply_group(self, opcode: int, start: int, end: int) -> None:
        group = self.decoder.of_kind(start, op.DecorationGroup)
        decorations = self.annotations.get(group, []).copy()
        self.group_decorations += len(decorations) * (end - start - 1)
        limits.enforce(self.group_decorations, limits.GROUP_DECORATIONS, "decorations from groups")
        if opcode == op.GroupDecorate:
            for at in range(start + 1, end):
                self.annotations_of(at).extend(decorations)
        else:
            for at in range(start + 1, end - 1, 2):
                member = self.words.at(at + 1)
                self.annotations_of(at).extend([each.on_member(member) for each in decorations])

    def attach_annotations(self, following_opcode: int) -> None:
        """Decorations gather in lists until their section ends, as tuples would grow quadratically."""
        if following_opcode == op.DecorationGroup:
            return
        for target, decorations in self.annotations.items():
            if len(decorations) > 1 and _may_repeat(decorations):
                decorations = list({decoration.key(): decoration for decoration in decorations}.values())
            target.decorations += tuple(decorations)
        self.annotations = {}

    def read_global(self, instruction: Instruction) -> None:
        module = self.module
        opcode = instruction.op
        if locations.is_location(opcode):
            self.location = locations.after(self.location, instruction)
        elif isinstance(instruction, Function):
            self.open_function(instruction)
        elif opcode == op.ExtInstImport:
            self.import_set(instruction)
        elif opcode in _PREAMBLE:
            module.preamble.append(instruction)
        elif opcode in _CONTINUED:
            self.continue_global(instruction)
        elif (
            self.in_graph
            or opcode == op.GraphARM
            or opcode == op.GraphEntryPointARM
            or (_may_be_global(opcode) and self.is_late(instruction))
        ):
            if opcode == op.GraphARM or opcode == op.GraphEndARM:
                self.in_graph = opcode == op.GraphARM
            instruction.mark = self.declaration_mark
            self.late.add(instruction)
            module.epilogue.append(instruction)
        else:
            self.declare(instruction)

    def continue_global(self, continuation: Instruction) -> None:
        declared = self.module.globals
        if not declared or declared[-1].op != _CONTINUED[continuation.op]:
            raise InvalidModuleError(f"{continuation!r} has nothing to continue")
        continued = declared[-1]
        if continued in continuation.operands:
            raise InvalidModuleError(f"{continued!r} holds itself")
        self.check_nesting(continuation)
        continued.operands.extend(continuation.operands)
        self.has_merged = True  # the table of interned globals knows it by its first part

    def is_late(self, instruction: Instruction) -> bool:
        """Whether a non-semantic instruction refers to a function, and so must stay behind it."""
        return len(self.module.functions) > 0 and any(
            operand.op == op.Function or operand in self.late for operand in instruction.operands
        )

    def open_function(self, function: Function) -> None:
        (function.control,) = function.literals
        if function.operand.op != op.TypeFunction:
            raise InvalidModuleError(f"{function.operand!r} is not an OpTypeFunction")
        function.become(op.Function, [])
        function.mark = self.declaration_mark
        self.module.functions.append(function)
        self.body = FunctionReader(self.decoder, function, self.value_mark)

    def import_set(self, instruction: Instruction) -> None:
        self.declare(instruction)
        name = instruction.text
        base = grammar.native_base(name)
        is_opencl = name == grammar.OPENCL_DEBUG_SET
        if base == op.DEBUG_BASE and base in self.decoder.native_bases.values():
            was_opencl = self.decoder.opencl_debug_set is not None
            base = base if is_opencl == was_opencl else 0  # the IR holds one of the two
        self.decoder.native_bases[instruction.resolved()] = base
        if base == op.DEBUG_BASE:
            self.module.debug_set = name
            self.decoder.opencl_debug_set = instruction.resolved() if is_opencl else None
        elif base == op.RUST_BASE:
            self.module.rust_set = name

    def declare(self, instruction: Instruction) -> None:
        opcode = instruction.op
        if not _may_be_global(opcode):
            raise InvalidModuleError(f"{instruction!r} stands outside any function")
        if (_is_declaration(opcode) and opcode != op.ConstantFunctionPointerINTEL) or effects.is_variable(
            opcode
        ):
            self.check_nesting(instruction)
            if instruction.type is NO_TYPE:
                declaration_rules.check_type(self.module, instruction)
            else:
                declaration_rules.check_value(instruction)
        instruction.mark = self.declaration_mark if instruction.type is NO_TYPE else self.value_mark
        if opcode == op.Undef:
            instruction.location = None
        canonical = self.module.declare(instruction)
        if canonical is not instruction:
            instruction.replace_with(canonical)
            self.decoder.define(instruction.id, canonical)
            self.has_merged = True

    def check_nesting(self, instruction: Instruction) -> None:
        for operand in instruction.operands:
            if operand.mark == 0 and operand not in self.forward_pointers:
                raise InvalidModuleError(f"{instruction!r} uses {operand!r} before its definition")
        if op.TypeVector <= instruction.op <= op.TypeStruct or instruction.op == op.ConstantComposite:
            depth = 0
            for operand in instruction.operands:
                depth = max(depth, self.nesting.get(operand, 0) + 1)
            # A matrix and its columns do not count.
            limits.enforce(depth - 2, limits.NESTING, "levels of nested types or constants")
            self.nesting[instruction] = depth

    def read_local(
        self, body: FunctionReader, opcode: int, result: Instruction | None, start: int, end: int
    ) -> None:
        if op.Phi <= opcode <= op.Switch:
            self.read_control_flow(body, opcode, result, start, end)
            return
        instruction = self.decode(opcode, result, start, end)
        opcode = instruction.op
        if op.VectorExtractDynamic <= opcode < op.Phi:
            body.add(instruction)
        elif op.Load <= opcode < op.Decorate:
            body.add_memory_access(instruction)
        elif opcode == op.FunctionCall:
            self.decoder.function(start + 2)
            self.has_calls = True
            body.add(instruction)
        elif opcode == op.Variable:
            declaration_rules.check_value(instruction)
            body.add_variable(instruction)
        elif locations.is_location(opcode):
            self.location = locations.after(self.location, instruction)
        elif opcode == op.FunctionParameter:
            body.add_parameter(instruction)
        elif opcode == op.FunctionEnd:
            body.finish()
            if body.has_forward_uses:
                self.unsorted.append(body.function)
            self.body = None
            self.location = None
        elif opcode == op.Undef or (effects.is_debug(opcode) and not _is_local_debug(opcode)):
            self.declare(instruction)
        elif opcode == op.Nop or (body.is_between_blocks() and _is_debug_note(instruction)):
            pass  # spirv-val lets debug notes stand there, where they describe no code
        elif (
            opcode < op.Variable and opcode != op.ExtInst
        ) or op.Decorate <= opcode <= op.GroupMemberDecorate:
            raise InvalidModuleError(f"{instruction!r} stands inside a function")
        else:
            body.add(instruction)
            if effects.is_terminator(opcode):
                self.location = None

    def read_control_flow(
        self, body: FunctionReader, opcode: int, result: Instruction | None, start: int, end: int
    ) -> None:
        if isinstance(result, Block):
            body.open_block(result)
        elif result is not None:
            result.type = self.decoder.result_type(start)
            result.location = self.location
            body.add_phi(result, start + 2, end)
        elif opcode == op.LoopMerge or opcode == op.SelectionMerge:
            body.add_merge(opcode, start, end)
        else:
            body.add_branch(Instruction(opcode, NO_TYPE, [], (), self.location), start, end)
            self.location = None


def _sort_blocks(module: Module, function: Function) -> None:
    from spirvkit._internal.check.ir.invariants import check_dominance

    function.resolve()
    edges.tidy(module, function)
    check_dominance(function)


def _may_repeat(decorations: list[Decoration]) -> bool:
    return len({each.member * 64 + each.kind for each in decorations}) < len(decorations)


def _is_declaration(opcode: int) -> bool:
    return effects.is_type(opcode) or effects.is_constant(opcode) or effects.is_spec_constant(opcode)


def _may_be_global(opcode: int) -> bool:
    return _is_declaration(opcode) or effects.is_debug(opcode) or opcode in _OTHER_GLOBALS


def _is_debug_note(instruction: Instruction) -> bool:
    return effects.is_debug(instruction.op) or instruction.set_name.startswith(grammar.DEBUG_SETS)


def _is_local_debug(opcode: int) -> bool:
    return opcode in (op.DebugDeclare, op.DebugValue, op.DebugFunctionDefinition)
