"""A copy of a shader that reports what it did.

Each invocation keeps one bit for each `Site` in private words, and adds them to a buffer when it ends.
The copy is safe on any data: its indices and pointers stay in bounds, and its loops run on a ration of turns.
For a GPU it does not divide by zero either, since a compiler may take that as leave to drop the ration.
If the host chooses junk, that takes the place of all that was never set, and of each result that is at fault.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.constructs import Constructs
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.analysis.requirements import ARITHMETIC
from spirvkit._internal.device.job import Binding, Resource
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.local_handles import keep_handles_local
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.flow import only_if
from spirvkit._internal.emit.scalars import BOOL, F32, U32
from spirvkit._internal.emit.values import Operand, Value, select
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op
from spirvkit._internal.verify.instrument import additions
from spirvkit._internal.verify.instrument.dataflow import COMPARISONS, decisive_values
from spirvkit._internal.verify.instrument.domains import emit_is_defined, has_domain
from spirvkit._internal.verify.instrument.junk import NO_JUNK, Choice, Junk
from spirvkit._internal.verify.instrument.probing.bounds import open_indices
from spirvkit._internal.verify.instrument.probing.call_paths import separate_calls
from spirvkit._internal.verify.instrument.probing.extents import add_pointer_tests
from spirvkit._internal.verify.instrument.probing.omissions import Omissions, Step, switches
from spirvkit._internal.verify.instrument.probing.rations import Rations
from spirvkit._internal.verify.instrument.probing.readings import (
    UNWATCHED,
    Event,
    Harm,
    Reading,
    Site,
    Word,
    first_switch,
)
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.instrument.unset import STALE_WORD, Unset
from spirvkit._internal.verify.instrument.usage import BUFFER_CLASSES

_MAX_CASES = 64
# The result of these is often 0, which hides what is done with it next.
_VANISHING = (
    *(op.IMul, *effects.INTEGER_DIVISIONS),
    *(op.ShiftRightLogical, op.ShiftRightArithmetic, op.ShiftLeftLogical, op.BitwiseAnd),
)
_EXITS = (op.Kill, op.TerminateInvocation, op.DemoteToHelperInvocation, op.EmitMeshTasksEXT)
_OTHER_STORES = (op.ImageWrite, op.CooperativeMatrixStoreKHR)
_INDEXED_READS = (op.Load, op.VectorExtractDynamic, op.VectorInsertDynamic)
_UNSHARED = (enums.StorageClass.Function, enums.StorageClass.Private)


class Probes:
    """`entry` is the copy. Its buffer goes at set 0, `binding`."""

    def __init__(
        self,
        original: Entry,
        binding: int,
        descriptor_counts: Mapping[tuple[int, int], int],
        is_contained: bool,
    ) -> None:
        self._binding = binding
        self.sites: list[Site] = []
        self.steps: list[Step] = []
        decisive = decisive_values(original.runnable.module, original.entry_point.function)
        # Nothing would confine an address that lacks a step.
        is_plain_kernel = original.info.stage == "compute" and not original.usage.follows_addresses

        def instrument(module: Module) -> bool:
            twins = dict(zip(_everything(module), _everything(original.runnable.module), strict=True))
            separate_calls(module, twins)
            may_omit = is_plain_kernel and Omissions.are_practical(module, is_contained)
            instrumenter = _Instrumenter(module, twins, binding, descriptor_counts, may_omit, is_contained)
            sites, self.steps = instrumenter.run()
            self.sites = [replace(x, harm=_harm(x, decisive)) if x.instruction else x for x in sites]
            return True

        self.entry = original.edited(instrument, in_both_stages=False)

    def binding(
        self, ration: int, watched: Site | None = None, omitted: Sequence[int] = (), junk: Choice = NO_JUNK
    ) -> Binding:
        """Each invocation's loops may take `ration` turns in all."""
        words = np.zeros(first_switch(self.sites), "u4")
        words[: Word.LEFT] = ration, watched.watch if watched else UNWATCHED, *junk
        contents = Resource(words.tobytes() + switches(len(self.steps), omitted))
        return Binding(0, self._binding, "storage-buffer", (contents,), "read-write")

    def read(self, resources: Mapping[tuple[int, int, int], bytes]) -> Reading:
        return Reading.of(resources[0, self._binding, 0], len(self.sites))


def _harm(fault: Site, decisive: set[Instruction]) -> Harm:
    assert fault.instruction is not None
    is_unsafe = fault.event is Event.UNSAFE
    if is_unsafe and (fault.instruction in decisive or fault.operands[0].type.op == op.TypePointer):
        return Harm.MEMORY
    return Harm.PLACES if fault.instruction in decisive and fault.event is not Event.STALE else Harm.VALUES


def _everything(module: Module) -> list[Instruction]:
    """In an order that two readings of one binary share."""
    found = list(module.globals)
    for function in module.functions:
        found += [*function.parameters, *function.blocks, *function.instructions()]
    return found


class _Instrumenter:
    def __init__(
        self,
        module: Module,
        originals: dict[Instruction, Instruction],
        binding: int,
        descriptor_counts: Mapping[tuple[int, int], int],
        may_omit: bool,
        is_contained: bool,
    ) -> None:
        self._is_contained = is_contained
        self._may_omit, self._omissions = may_omit, Omissions(module)
        self._module, self._originals, self._descriptor_counts = module, originals, descriptor_counts
        self._functions = reachable_functions([module.entry_points[0].function])
        self._unset, self._junk = Unset(module, module.entry_points[0]), Junk(module)
        self._is_inside: dict[Instruction, Instruction] = {}  # for each access with an index that may not be
        self._pointer_tests = add_pointer_tests(module, self._functions)
        self._buffer = additions.new_storage_buffer(module, module.uint_type(), binding)
        self._report = additions.new_function(module)
        self._builder = self._report
        self._block, self._entering = Block(), 0
        self._sites: list[Site] = []
        self._loop_tests: dict[Instruction, tuple[Instruction, bool]] = {}  # the outcome is that which stays
        self._flags, self._rations = additions.Flags(module), Rations(module, is_contained)
        self._watched, self._left, self._right = (additions.new_word(module) for _ in range(3))
        self._stored, self._has_stored, self._waits = (additions.new_word(module) for _ in range(3))

    @property
    def _code(self) -> Code:
        return Code(self._builder)

    def run(self) -> tuple[list[Site], list[Step]]:
        for function in self._functions:
            self._instrument(function)
        self._builder, original = additions.wrap_entry_point(self._module)
        builder = self._builder
        given = [(Word.RATION, self._rations.allowed), (Word.WATCHED, self._watched)]
        given += enumerate(self._junk.words, Word.JUNK)
        given += enumerate(self._omissions.flags.words, first_switch(self._sites))
        additions.read_words(builder, self._buffer, given)
        self._unset.fill(builder, self._junk)
        builder.call(original, [])
        if self._rations.has_loops and self._module.entry_points[0].model == enums.ExecutionModel.Fragment:
            self._send(op.AtomicOr, Word.STARVED, self._rations.is_any_of_quad_starved(builder).to(U32))
        builder.call(self._report.function, [])
        builder.ret()
        self._write_report()
        return self._sites, self._omissions.steps

    def _instrument(self, function: Function) -> None:
        edges.tidy(self._module, function)
        constructs = Constructs(function)
        self._rations.plan(function, constructs)
        self._builder = builder = Builder(self._module, function)
        counters = self._count_trips(function, constructs)
        for block in builder.take_blocks():
            original, terminator = self._originals.get(block), block.terminator
            body = builder.rebuild(block)
            for counter in counters.get(block, ()):
                builder.store(counter, self._module.uint(0))
            self._rations.enter(builder, block)
            if isinstance(original, Block):
                self._block, self._entering = original, len(self._sites)
                self._mark(Site(Event.ENTERED, original, ()), None)
                for instruction in body:
                    self._visit(instruction)
                self._probe_exit(terminator)
            builder.finish()
            self._rations.leave(builder, block)
        function.resolve()
        keep_handles_local(function)

    def _count_trips(self, function: Function, constructs: Constructs) -> dict[Block, list[Instruction]]:
        """Give each test that ends a loop a counter. Returns those that each merge block resets."""
        counters: dict[Block, list[Instruction]] = {}
        for block in function.blocks:
            inside = constructs.innermost(block)
            loop = inside and inside.loop
            if loop and block.terminator.op == op.BranchConditional and loop.merge in block.targets:
                counter = self._builder.local(self._module.uint_type())
                counter.operands = [self._module.uint(0)]
                self._loop_tests[block.terminator.operand] = (counter, block.targets[1] is loop.merge)
                counters.setdefault(loop.merge, []).append(counter)
        return counters

    def _visit(self, instruction: Instruction) -> None:
        original = self._originals.get(instruction)
        if original is None:
            self._builder.keep(instruction)
        elif (is_inside := self._pointer_tests.get(instruction)) is None:
            self._keep(instruction, original)
        else:
            site = Site(Event.UNSAFE, self._block, (original.pointer,), instruction=original)
            self._mark(site, is_inside, False)
            for scalar in types.nested_types(instruction.type):  # Its zero may be the first narrow constant.
                if scalar.op in (op.TypeInt, op.TypeFloat) and (scalar.op, scalar.width) in ARITHMETIC:
                    self._module.require(ARITHMETIC[scalar.op, scalar.width])
            code, access = self._code, instruction.clone()
            result = only_if(code.value(is_inside), lambda: code.value(self._keep(access, original)))
            instruction.replace_with(result.instruction)

    def _keep(self, instruction: Instruction, original: Instruction) -> Instruction:
        """Where another value takes its place, a clone does the work and the instruction passes that on."""
        builder = self._builder
        is_defined = self._test(instruction, original)
        may_omit = self._may_omit and Omissions.suits(instruction)
        is_shared = _loads_shared_words(instruction)
        if not (may_omit or is_shared or is_defined):
            self._probe(instruction, original)
            return instruction
        value = computed = instruction.clone()
        if instruction in self._loop_tests:
            self._loop_tests[computed] = self._loop_tests[instruction]
        self._probe(computed, original)
        if is_shared:  # What was never written reads as 0, as it often does.
            is_stale = self._code.value(value) == STALE_WORD
            self._mark(Site(Event.STALE, self._block, (original.pointer,), instruction=original), is_stale)
            value = select(is_stale, 0, value).instruction
        if is_defined:
            value = self._junk.unless(builder, is_defined, value)
        if may_omit:
            value = self._omissions.choose(builder, computed, value, Step(original, self._entering))
        instruction.become(op.CopyObject, [value])
        instruction.decorations = ()
        return builder.keep(instruction)

    def _test(self, instruction: Instruction, original: Instruction) -> Instruction | None:
        """Report its faults, and make them harmless. Gives the test of a result that may be undefined."""
        builder, opcode = self._builder, instruction.op
        if (
            opcode in _VANISHING
            and has_domain(instruction)
            and not constants.is_scalar(instruction.operands[1])
        ):
            return self._test_domain(instruction, original)
        is_inside = self._is_inside.get(instruction.operand) if instruction.operands else None
        for index in open_indices(builder, instruction, self._descriptor_counts):
            event = Event.OVERRUN if index.is_robust else Event.UNSAFE
            operands = (self._originals[instruction.operands[index.position]],)
            fits = index.word < index.length
            self._mark(Site(event, self._block, operands, instruction=original), fits, False)
            index.confine(self._junk)
            is_inside = (fits & is_inside if is_inside else fits).instruction
        if is_inside and effects.is_access_chain(opcode):
            self._is_inside[instruction] = is_inside
        elif is_inside and opcode == op.Store:
            instruction.operands[1] = self._junk.unless(builder, is_inside, instruction.stored)
        elif opcode in _INDEXED_READS and self._junk.suits(instruction.type):
            return is_inside
        return None

    def _probe(self, instruction: Instruction, original: Instruction) -> None:
        code, opcode, operands = self._code, instruction.op, tuple(original.operands)
        if opcode in _EXITS:
            self._probe_exit(instruction)
        result = code.keep(instruction)
        if opcode in COMPARISONS:
            self._probe_comparison(result, operands)
        elif opcode in _VANISHING and instruction.type.op == op.TypeInt:
            self._mark(Site(Event.NONZERO, self._block, operands), is_nonzero := result != 0)
            if not any(map(constants.is_scalar, instruction.operands)):
                is_altered = is_nonzero & (result != instruction.operand)
                self._mark(Site(Event.ALTERED, self._block, operands), is_altered)
        elif opcode == op.ControlBarrier:
            if constants.is_scalar(instruction.operand) and instruction.operand.bits == enums.Scope.Workgroup:
                additions.add_to(code.place(self._waits), 1)
        elif opcode == op.Store and instruction.pointer.type.storage_class not in _UNSHARED:
            code.place(self._has_stored).store(1)
            if root_of(instruction.pointer).type.storage_class in BUFFER_CLASSES:
                additions.add_to(code.place(self._stored), types.lanes(instruction.stored.type))
        elif opcode in _OTHER_STORES or (effects.is_atomic(opcode) and opcode != op.AtomicLoad):
            code.place(self._has_stored).store(1)

    def _test_domain(self, operation: Instruction, original: Instruction) -> Instruction:
        is_defined = emit_is_defined(self._builder, operation)
        site = Site(Event.UNDEFINED, self._block, (original.operands[1],), instruction=original)
        self._mark(site, is_defined, False)
        if operation.op in effects.INTEGER_DIVISIONS and not self._is_contained:
            operation.operands[1] = select(self._code.value(is_defined), operation.operands[1], 1).instruction
        return is_defined

    def _probe_exit(self, instruction: Instruction) -> None:
        if instruction.op in _EXITS:
            self._code.place(self._has_stored).store(1)
            self._code.call(self._report.function)
        elif instruction.op == op.Switch:
            selector, original = self._code.value(instruction.operand), self._originals[instruction.operand]
            for case in instruction.literals[:_MAX_CASES]:
                value = self._module.constant(selector.type, case)
                self._probe_comparison(selector == value, (original, value))

    def _probe_comparison(self, result: Value, originals: tuple[Instruction, ...]) -> None:
        code, comparison, watch = self._code, result.instruction, len(self._sites)
        sites = {
            outcome: Site(event, self._block, originals, comparison.op, watch)
            for outcome, event in ((True, Event.TRUE), (False, Event.FALSE))
        }
        for outcome, site in sites.items():
            self._mark(site, result, outcome)
        if comparison in self._loop_tests:  # What a loop carries from trip to trip shows only in a second.
            counter, stays = self._loop_tests[comparison]
            is_repeat = additions.add_to(code.place(counter), 1) > 1
            self._mark(sites[stays], is_repeat & (result if stays else ~result))
        is_watched = code.place(self._watched).load() == watch
        for seen, operand in zip((self._left, self._right), comparison.operands, strict=True):
            if not constants.is_scalar(operand):
                lane = code.value(operand)[0]
                bits = lane.to(F32).bitcast(U32) if lane.kind == "f" else lane.unsigned.to(U32)
                code.place(seen).store(select(is_watched, bits, code.place(seen).load()))

    def _mark(self, site: Site, condition: Value | Instruction | None, when: bool = True) -> None:
        """Set the site's bit if any lane of `condition` is `when`."""
        self._sites.append(site)
        code, (word, mask) = self._code, self._flags.add()
        bit = code.value(mask)
        if condition is not None:
            holds = code.value(condition)
            holds = code.emit(op.Any if when else op.All, BOOL, holds) if holds.lanes > 1 else holds
            bit = select(holds, bit, 0) if when else select(holds, 0, bit)
        code.place(word).store(code.place(word).load() | bit)

    def _write_report(self) -> None:
        self._builder = builder = self._report
        code = self._code
        words, strays = code.values(map(builder.load, self._flags.words)), code.value(0)
        for number, word in enumerate(words):
            sites = enumerate(self._sites[number * 32 : (number + 1) * 32])
            strays |= word & sum(
                1 << bit for bit, site in sites if site.event in (Event.OVERRUN, Event.UNSAFE)
            )
        strayed = (strays != 0).to(U32)
        matters = strayed < builder.load(self._has_stored)
        for number, word in enumerate(words):
            self._send(op.AtomicOr, Word.FIRST_SITES + 2 * number, word)
            self._send(op.AtomicOr, Word.FIRST_SITES + 2 * number + 1, select(matters, word, 0))
        turns = builder.load(self._rations.turns)
        self._send(op.AtomicOr, Word.STARVED, self._rations.is_starved(builder).to(U32))
        self._send(op.AtomicUMax, Word.MOST_TURNS, turns)
        self._send(op.AtomicUMax, Word.LEFT, builder.load(self._left))
        self._send(op.AtomicUMax, Word.RIGHT, builder.load(self._right))
        self._send(op.AtomicIAdd, Word.TURNS, turns)
        self._send(op.AtomicIAdd, Word.STORED, builder.load(self._stored))
        self._send(op.AtomicIAdd, Word.WAITS, builder.load(self._waits))
        self._send(op.AtomicIAdd, Word.RAN, 1)
        self._send(op.AtomicIAdd, Word.STRAYED, strayed)
        builder.ret()

    def _send(self, atomic: int, slot: int, value: Operand) -> None:
        self._code.place(self._buffer)[0][slot].atomic(atomic, value)


def _loads_shared_words(load: Instruction) -> bool:
    """Only words: a narrower number may well have the bits that stand for "unwritten"."""
    if load.op != op.Load or load.pointer.type.storage_class != enums.StorageClass.Workgroup:
        return False
    scalar = load.type.element if load.type.op == op.TypeVector else load.type
    return scalar.op == op.TypeInt and scalar.width == 32
