"""Choose the storage buffers that live in the heap, alike for all modules of a program.

Those that the user says may overlap always do. With `--fit-limits`, more follow until each stage has few
enough bindings. One that is only read goes first, since the heap may then stay read-only. One with atomics
goes last, since it makes every access to the heap atomic.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from spirvkit._internal.analysis.calls import globals_used, reachable_functions
from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.config.options import Binding as Slot
from spirvkit._internal.config.webgpu import STAGE_NAMES
from spirvkit._internal.context import Context, Program
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer, find_buffers, trace_buffers
from spirvkit._internal.passes.webgpu.resources.slots import origin_of
from spirvkit._internal.passes.webgpu.vertex_fetch import LEAST_BUFFERS
from spirvkit._internal.report.bindings import DESCRIPTOR, Origin
from spirvkit._internal.spec import effects, op


def choose_tenants(program: Program) -> bool:
    context = program.stages[0].context
    options, survey = context.options, _Survey()
    for each in program.stages:
        survey.add(*each)
    chosen = {each for each in survey.elements if options.overlapping_buffers or each in options.heap_buffers}
    program.host.written |= chosen  # maybe through another binding
    for user in sorted(survey.bindings) if options.fit_limits else []:
        chosen |= survey.surplus(user, chosen, _limit(user.stage, context))
    elements = sorted([(*slot, element) for slot in chosen for element in survey.elements[slot]])
    program.host.heap_rows = {each: row for row, each in enumerate(elements)}
    return False


def _limit(stage: str, context: Context) -> int:
    limit = context.target.limit("maxStorageBuffersPerShaderStage")
    limit = min(limit, context.options.limits.get(f"maxStorageBuffersIn{stage.title()}Stage", limit))
    return limit - LEAST_BUFFERS if stage == "vertex" and context.options.points else limit


class _User(NamedTuple):
    """What a limit is held against."""

    stage: str
    kernel: str = ""  # of an emulated stage, which has a layout of its own


class _Survey:
    def __init__(self) -> None:
        self.elements: dict[Slot, set[int]] = {}  # of the descriptors that could move
        self.bindings: dict[_User, dict[object, Slot | None]] = {}  # None for those that stay
        self._with_addresses: set[_User] = set()
        self._written: set[Slot] = set()
        self._atomic: set[Slot] = set()

    def add(self, module: Module, context: Context) -> None:
        buffers = [each for each in find_buffers(module) if not (each.is_uniform or each.is_push_constant)]
        trace_buffers(module, buffers)
        origins = {each.variable: origin_of(each.variable, context) for each in buffers}
        for each in buffers:
            if _can_move(origins[each.variable], context):
                self._note(each, origins[each.variable])
        for entry_point in module.entry_points:
            is_step = context.stages is not None and entry_point not in context.stages.drawn_with
            user = _User(STAGE_NAMES[entry_point.model], entry_point.name if is_step else "")
            used = [origins[each] for each in globals_used(entry_point.function) if each in origins]
            self.bindings.setdefault(user, {}).update(
                {each.key(): each.slot() if _can_move(each, context) else None for each in used}
            )
            if _follows_addresses(entry_point):
                self._with_addresses.add(user)

    def _note(self, buffer: Buffer, origin: Origin) -> None:
        self.elements.setdefault(origin.slot(), set()).add(origin.element)
        writes = [each for each in buffer.uses.non_reads() if each.op != op.ArrayLength]
        if writes:
            self._written.add(origin.slot())
        if any(map(_needs_atomics, writes)):
            self._atomic.add(origin.slot())

    def surplus(self, user: _User, chosen: set[Slot], limit: int) -> set[Slot]:
        """What else must move for a stage to fit; nothing if that cannot be done."""
        slots = list(self.bindings[user].values())
        staying = Counter([each for each in slots if each not in chosen])
        count = staying.total()
        if count + (user in self._with_addresses or count < len(slots)) <= limit:
            return set()
        # A vertex shader cannot read a heap that its fragment shader writes.
        shunned = set(self.bindings.get(_User("vertex"), {}).values() if user.stage == "fragment" else [])

        def cost(slot: Slot) -> tuple[object, ...]:
            return slot in shunned, slot in self._atomic, slot in self._written, -staying[slot], slot

        moving: set[Slot] = set()
        for slot in sorted([each for each in staying if each is not None], key=cost):
            moving.add(slot)
            count -= staying[slot]
            if count < limit:
                return moving
        return set()


def _can_move(origin: Origin, context: Context) -> bool:
    """The host itself makes the buffer for aborts, and those that stand in for images."""
    aborts = context.report.aborts
    is_for_aborts = aborts is not None and origin.slot() == (aborts["set"], aborts["binding"])
    return origin.kind == DESCRIPTOR and origin.emulates is None and not is_for_aborts


def _follows_addresses(entry_point: EntryPoint) -> bool:
    return any(
        (each.op in (op.Load, op.Store) or effects.is_atomic(each.op)) and is_address(each.pointer.type)
        for function in reachable_functions([entry_point.function])
        for each in function.instructions()
    )


def _needs_atomics(write: Instruction) -> bool:
    """A part of a word is stored with them too."""
    if write.op != op.Store:
        return True
    parts = types.nested_types(write.stored.type)
    return any(each.op in (op.TypeInt, op.TypeFloat) and each.width < 32 for each in parts)
