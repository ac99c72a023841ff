"""IR to bytes. Ids, the order of globals, forward pointers and location instructions are derived here."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import layout
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.base.errors import InternalError
from spirvkit._internal.formats.binary import opencl_debug
from spirvkit._internal.formats.binary.encoder import Encoder
from spirvkit._internal.formats.binary.locations import LocationTracker
from spirvkit._internal.formats.binary.words import Stream, pack
from spirvkit._internal.ir.core import NO_TYPE, UNTERMINATED, Block, Function, Instruction, Location
from spirvkit._internal.ir.module import Module, number_words
from spirvkit._internal.spec import effects, enums, families, grammar, op, strings

_WAITING: Final = 0
_OPEN: Final = 1
_WRITTEN: Final = 2


def write(module: Module) -> bytes:
    """Leaves the module as it was, so that looking between passes cannot change the outcome."""
    return write_with_ids(module)[0]


def write_with_ids(module: Module, ids: list[int] | None = None) -> tuple[bytes, list[Instruction]]:
    """`write`, and the instructions that got the ids 1, 2, 3 and so on, or else the `ids` in that order."""
    declared = len(module.globals)
    writer = _Writer(module)
    writer.encoder.ids = ids
    data = writer.module_bytes()
    module.remove_globals(module.globals[declared:])
    return data, writer.encoder.numbered


class _Writer:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.encoder = Encoder(module)
        self.imports = Stream()
        self.strings = Stream()
        self.globals = Stream()
        self.code = Stream()
        self.code_locations = LocationTracker(module)
        self.global_locations = LocationTracker(module)
        self.location: Location | None = None  # of the last instruction of the block
        self.is_line_only = False
        self.states: dict[Instruction, int] = {}
        self.forward_declared: set[Instruction] = set()
        # spirv-val takes an address for a use of the narrow numbers behind it, unless it is declared ahead.
        self.declares_addresses_ahead = (
            module.addressing_model == enums.AddressingModel.PhysicalStorageBuffer64
            and any(each.op in families.NUMBER_TYPES and each.width < 32 for each in module.globals)
        )
        self.is_opencl_debug = module.debug_set == grammar.OPENCL_DEBUG_SET
        self.attached = opencl_debug.attached_descriptions(module) if self.is_opencl_debug else {}

    def module_bytes(self) -> bytes:
        module = self.module
        for instruction in module.globals:
            self.encoder.id_of(instruction)
        # Code goes first, since it adds imports, function types and the constants of line numbers.
        functions = [f for f in module.functions if not f.blocks] + [f for f in module.functions if f.blocks]
        first_location = functions[0].location if functions else None
        self.code_locations.move_line(first_location)
        for function in functions:
            self.write_function(function)
        for instruction in module.epilogue:
            self.encoder.encode(self.code, instruction)
        code_names, code_annotations = self.encoder.names, self.encoder.annotations
        self.encoder.names, self.encoder.annotations = Stream(), Stream()
        for instruction in module.globals:  # the list may grow meanwhile
            self.write_global(instruction)
        if functions:
            self.write_all(self.globals, self.global_locations.move_line(first_location))

        out = Stream()
        self.write_header(out)
        out.append(self.strings)
        self.write_preamble(out, (op.Source, op.SourceContinued, op.SourceExtension))
        out.append(self.encoder.names)
        out.append(code_names)
        self.write_preamble(out, (op.ModuleProcessed,))
        for section in [self.encoder.annotations, code_annotations, self.globals, self.code]:
            out.append(section)
        return (
            pack([grammar.MAGIC, module.version, module.generator, self.encoder.bound(), 0]) + out.to_bytes()
        )

    def write_header(self, out: Stream) -> None:
        module = self.module
        encoder = self.encoder
        for capability in module.capabilities:
            out.put(op.Capability, [capability])
        self.write_preamble(out, (op.ConditionalCapabilityINTEL,))
        for extension in module.extensions:
            out.put(op.Extension, list(strings.encode(extension)))
        self.write_preamble(out, (op.ConditionalExtensionINTEL,))
        out.append(self.imports)
        out.put(op.MemoryModel, [module.addressing_model, module.memory_model])
        self.write_preamble(out, (op.SamplerImageAddressingModeNV,))
        for entry in module.entry_points:
            beginning = out.begin()
            out.add(entry.model)
            out.add(encoder.id_of(entry.function))
            out.add_string(entry.name)
            for variable in entry.interface:
                out.add(encoder.id_of(variable))
            out.end(beginning, op.EntryPoint)
        self.write_preamble(out, (op.ConditionalEntryPointINTEL,))
        for function in module.functions:
            for mode in function.execution_modes:
                beginning = out.begin()
                out.add(encoder.id_of(function))
                encoder.add_parameters(out, mode)
                out.end(beginning, op.ExecutionModeId if mode.operands else op.ExecutionMode)

    def write_preamble(self, out: Stream, opcodes: tuple[int, ...]) -> None:
        for instruction in self.module.preamble:
            if instruction.op in opcodes:
                self.encoder.encode(out, instruction)

    def write_all(self, out: Stream, instructions: list[Instruction]) -> None:
        for instruction in instructions:
            self.encoder.encode(out, instruction)

    def write_global(self, root: Instruction) -> None:
        """Write a global after all that it needs."""
        states = self.states
        stack = [root]
        while stack:
            instruction = stack[-1]
            state = states.get(instruction, _WAITING)
            if state == _WAITING:
                states[instruction] = _OPEN
                depth = len(stack)
                self.push_dependencies(instruction, stack)
                if len(stack) > depth:
                    continue
            stack.pop()
            if state != _WRITTEN:
                self.write_ready_global(instruction)
                states[instruction] = _WRITTEN

    def push_dependencies(self, instruction: Instruction, stack: list[Instruction]) -> None:
        opcode = instruction.op
        needs = instruction.operands.copy()
        needs.reverse()
        if instruction.type is not NO_TYPE:
            needs.append(instruction.type)
        for decoration in instruction.decorations:
            needs.extend(decoration.operands)
        keeps_order = (
            opcode == op.ExtInst or opcode == op.ExtInstWithForwardRefsKHR
        )  # its cycles are its set's affair
        for need in needs:
            state = self.states.get(need, _WAITING)
            if (
                state == _WRITTEN
                or need.op == op.Function
                or (keeps_order and need.op in (opcode, op.ExtInst))
                or (self.is_opencl_debug and opencl_debug.may_refer_ahead(instruction, need))
            ):
                continue
            if op.TypeArray <= opcode <= op.TypePointer and self.is_forward_pointer(need):
                self.declare_ahead(need)
            elif state == _WAITING:
                stack.append(need)
        is_wanted_ahead = self.declares_addresses_ahead and layout.is_address(instruction)
        if is_wanted_ahead and opcode == op.TypePointer and instruction.pointee.op == op.TypeStruct:
            self.declare_ahead(instruction)

    def declare_ahead(self, pointer: Instruction) -> None:
        if pointer not in self.forward_declared:
            self.forward_declared.add(pointer)
            self.globals.put(op.TypeForwardPointer, [self.encoder.id_of(pointer), pointer.storage_class])

    def is_forward_pointer(self, pointer: Instruction) -> bool:
        return (
            pointer.op == op.TypePointer
            and pointer.pointee.op == op.TypeStruct
            and self.states.get(pointer.pointee) != _WRITTEN
            and (
                pointer.storage_class == enums.StorageClass.PhysicalStorageBuffer
                or enums.Capability.Addresses in self.module.capabilities
            )
        )

    def write_ready_global(self, instruction: Instruction) -> None:
        if instruction.op == op.ExtInstImport:
            self.encoder.encode(self.imports, instruction)
        elif instruction.op == op.String:
            self.encoder.encode(self.strings, instruction)
        elif self.is_opencl_debug:
            self.write_all(self.globals, self.global_locations.move_line(instruction.location))
            operands = instruction.operands
            instruction.operands = self.attached.get(instruction, operands)
            self.encoder.encode(self.globals, instruction)
            instruction.operands = operands
        else:
            self.write_all(self.globals, self.global_locations.move_line(instruction.location))
            in_cycle = effects.is_debug(instruction.op) and any(
                self.states.get(operand) == _OPEN for operand in instruction.operands
            )
            self.encoder.encode(
                self.globals, instruction, op.ExtInstWithForwardRefsKHR if in_cycle else op.ExtInst
            )

    def write_function(self, function: Function) -> None:
        encoder = self.encoder
        parts = [function.type, *[parameter.type for parameter in function.parameters]]
        signature = encoder.id_of(self.module.intern(op.TypeFunction, NO_TYPE, parts))
        self.locate_line(function)
        self.code.put(
            op.Function,
            [encoder.id_of(function.type), encoder.define(function), function.control, signature],
        )
        for parameter in function.parameters:
            self.locate_line(parameter)
            encoder.encode(self.code, parameter)
        predecessors = graph_of(function).predecessors()
        for block in function.blocks:
            self.code.put(op.Label, [encoder.define(block)])
            if block.index == 0:
                for variable in function.variables:
                    self.locate_line(variable)
                    encoder.encode(self.code, variable)
            for phi in block.phis:
                self.write_phi(phi, predecessors[block.index])
            for instruction in block.body:
                self.locate(instruction)
                encoder.encode(self.code, instruction)
            self.write_exit(block)
        self.code.put(op.FunctionEnd, [])
        self.code_locations.end_block()

    def locate_line(self, instruction: Instruction) -> None:
        self.write_all(self.code, self.code_locations.move_line(instruction.location))
        self.location = instruction.location
        self.is_line_only = instruction.location is not None

    def locate(self, instruction: Instruction) -> None:
        if instruction.location is not self.location or self.is_line_only:
            self.write_all(self.code, self.code_locations.move(instruction.location))
            self.location = instruction.location
            self.is_line_only = False

    def write_phi(self, phi: Instruction, predecessors: list[Block]) -> None:
        encoder = self.encoder
        self.locate_line(phi)
        words = [encoder.id_of(phi.type), encoder.define(phi)]
        for predecessor in predecessors:
            words.append(encoder.id_of(predecessor.phi_inputs[phi]))
            words.append(encoder.id_of(predecessor))
        self.code.put(op.Phi, words)

    def write_exit(self, block: Block) -> None:
        encoder = self.encoder
        terminator = block.terminator
        if terminator is UNTERMINATED:
            raise InternalError(f"{block!r} has no terminator")
        self.locate(terminator)
        if block.merge is not None:
            merge = encoder.id_of(block.merge)
            if block.continue_target is None:
                self.code.put(op.SelectionMerge, [merge, *block.control])
            else:
                self.code.put(op.LoopMerge, [merge, encoder.id_of(block.continue_target), *block.control])
        if not block.targets:
            encoder.encode(self.code, terminator)
            if terminator.op == op.Abort:
                self.code.put(op.Unreachable, [])
        elif terminator.op == op.Switch:
            selector = terminator.operand
            words = [encoder.id_of(selector), encoder.id_of(block.targets[0])]
            for position, case in enumerate(terminator.literals):
                words.extend(number_words(selector.type, case))
                words.append(encoder.id_of(block.targets[position + 1]))
            self.code.put(op.Switch, words)
        else:
            beginning = self.code.begin()
            for operand in terminator.operands:
                self.code.add(encoder.id_of(operand))
            for target in block.targets:
                self.code.add(encoder.id_of(target))
            self.code.add_all(terminator.literals)
            self.code.end(beginning, terminator.op)
        self.code_locations.end_block()
        self.location = None
