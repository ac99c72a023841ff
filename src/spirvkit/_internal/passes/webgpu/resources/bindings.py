"""Choose the final bindings, and record in the report what feeds each.

One variable that a descriptor feeds keeps its number: a texture rather than its sampler, and the first
element of an array. The others take free numbers in the same group, from above the highest upwards.
Variables of several entry points or modules share a binding if they need the same from the same source.

    set 0 binding 1: combined image-sampler     =>     0:1 texture from 0:1,  0:2 sampler from 0:1
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import GlobalUsage, globals_used
from spirvkit._internal.analysis.descriptors import bind, resources, slot_of
from spirvkit._internal.analysis.textures import TextureUse
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.check.webgpu.refusal import first_use, refusal
from spirvkit._internal.config.options import Binding as Slot
from spirvkit._internal.config.options import Options, moves_bindings
from spirvkit._internal.config.webgpu import STAGE_NAMES
from spirvkit._internal.context import Context, Stage, by_pipeline
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.across_stages.moving import new_places, record_move, warn_of_idle_moves
from spirvkit._internal.passes.webgpu.resources import stated
from spirvkit._internal.passes.webgpu.resources.layout_entries import Layouts
from spirvkit._internal.passes.webgpu.resources.slots import origin_of, spelled
from spirvkit._internal.passes.webgpu.resources.storage_buffers import agree_access
from spirvkit._internal.report import bindings
from spirvkit._internal.report.bindings import READ_COPY, Binding, Origin
from spirvkit._internal.report.samplings import ALL_AXES, Sampling
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, Dim

_FOLDING_STEP: Final = 100  # between the bindings of sets that share the last group


def assign_bindings(module: Module, context: Context) -> bool:
    return assign_together([Stage(module, context)])


def assign_together(stages: list[Stage]) -> bool:
    """One assignment for several modules, each with a report of its own. True if any number changed."""
    agree_access(stages)
    demands = _demands(stages)
    numbers = _Numbers(stages, demands)
    shares: dict[tuple[str, int, int, int, str], list[_Share]] = {}
    for demand in sorted(demands, key=_Demand.priority):
        origin = demand.origin
        alike = shares.setdefault((*origin.key(), bindings.role_of(demand.binding)), [])
        free = [share for share in alike if share.users.isdisjoint(demand.users)]
        if not free:
            if alike and demand.binding["layout"].get("type") == "storage":
                place = first_use(demand.module, demand.variable)
                remedy = "declare the binding once, with one type"
                raise refusal("written-views", place, "two views of a buffer that is written", remedy)
            free = [_Share(numbers.take(origin))]
            alike.append(free[0])
        free[0].users.update(demand.users)
        demand.binding["group"], demand.binding["binding"] = free[0].slot

    changed = False
    maps: dict[Module, list[Binding]] = {module: [] for module, _ in stages}
    for demand in demands:
        slot = (demand.binding["group"], demand.binding["binding"])
        changed = changed or slot != slot_of(demand.variable)
        bind(demand.variable, slot)
        maps[demand.module].append(demand.binding)
    for module, context in stages:
        context.report.bindings = bindings.merge_bindings([maps[module]])
        context.report.moved_bindings = []
        if moves_bindings(context.options):
            for each in context.report.bindings:
                if each["source"]["kind"] == bindings.DESCRIPTOR:
                    old = (each["source"]["set"], each["source"]["binding"])
                    record_move(context.report, each["name"], old, (each["group"], each["binding"]))
        context.origins = bindings.origins_of(context.report.bindings)
    for pipeline in by_pipeline(stages):
        for bound in bound_together(pipeline):
            for _, context in pipeline:
                _note_conflicts(bound, context)
    return changed


def bound_together(stages: list[Stage]) -> list[list[Binding]]:
    """The bindings of each pipeline layout. Emulated stages have one for each kernel, and one to draw."""
    merged = bindings.merge_bindings([context.report.bindings for _, context in stages])
    plain = [context.report.bindings for _, context in stages if context.stages is None]
    layouts = [{(each["group"], each["binding"]) for own in plain for each in own}]
    present = {each for module, _ in stages for each in module.entry_points}
    for plan in dict.fromkeys([context.stages for _, context in stages if context.stages is not None]):
        for users in [plan.drawn_with, *[[step.entry_point] for step in plan.steps]]:
            layouts.append(slots_used([each for each in users if each in present]))
    return [[each for each in merged if (each["group"], each["binding"]) in slots] for slots in layouts]


def slots_used(entry_points: list[EntryPoint]) -> set[Slot]:
    used = [each for entry_point in entry_points for each in globals_used(entry_point.function)]
    return {slot_of(each) for each in used if each.has(Decoration.Binding)}


def _note_conflicts(merged: list[Binding], context: Context) -> None:
    first: dict[object, Binding] = {}
    for each in merged:
        if "emulates" in each and each["emulates"]["kind"] == READ_COPY:
            continue
        other = first.setdefault(tuple(each["source"].values()), each)
        if other is not each and (_is_writable(each) or _is_writable(other)):
            context.differs(
                Diagnostic(
                    "conflicting-bindings",
                    f"group {each['group']} bindings {other['binding']} and {each['binding']} take one "
                    "resource, and one is writable, so WebGPU lets no pass use both",
                    "declare it in one way, and do not write what a vertex shader reads",
                )
            )


def _is_writable(binding: Binding) -> bool:
    layout = binding["layout"]
    return layout.get("type") == "storage" or layout.get("access") in ("write-only", "read-write")


class _Demand:
    """One variable's need for a binding."""

    def __init__(
        self, module: Module, variable: Instruction, origin: Origin, users: list[EntryPoint], layouts: Layouts
    ) -> None:
        self.module = module
        self.variable = variable
        self.origin = origin
        self.users = users
        kind, layout = layouts.of(variable)
        models = {each.model for each in users}
        self.binding: Binding = {
            "group": 0,
            "binding": 0,
            "name": variable.name or variable.type.pointee.name or "",
            "source": origin.as_source(),
            "visibility": [name for model, name in STAGE_NAMES.items() if model in models],
            "kind": kind,
            "layout": layout,
        }
        if origin.emulates is not None:
            self.binding["emulates"] = origin.emulates

    def priority(self) -> tuple[str, int, int, int, bool, str]:
        """Does not depend on the order of the modules."""
        return (*self.origin.key(), self.binding["kind"] == "sampler", bindings.role_of(self.binding))


class _Share:
    """A binding, and the entry points that have a variable there. None may have two."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.users: set[EntryPoint] = set()


def _demands(stages: list[Stage]) -> list[_Demand]:
    depth = {
        origin_of(each, context).key()
        for module, context in stages
        for each in resources(module)
        if each.type.pointee.op == op.TypeImage and ImageType(each.type.pointee).depth == 1
    }
    demands: list[_Demand] = []
    for module, context in stages:
        origins = {each: origin_of(each, context) for each in resources(module)}
        unfilterable = {
            each
            for each, at in origins.items()
            if at.key() in depth or stated.of_texture(each, context).is_unfilterable
        }
        layouts = Layouts(module, unfilterable)
        _note_unfiltered(layouts.unfiltered, context)
        users: dict[Instruction, list[EntryPoint]] = {}
        usage = GlobalUsage()
        for entry_point in module.entry_points:
            for variable in usage.of(entry_point.function):
                users.setdefault(variable, []).append(entry_point)
        demands += [_Demand(module, each, origins[each], users.get(each, []), layouts) for each in origins]
    return demands


def _note_unfiltered(uses: list[TextureUse], context: Context) -> None:
    """A gather gives the same with any filter, so for that only the binding changes."""
    in_code = {(each.sampler, each.texture) for each in context.samplings if each.filters_in_code}
    recorded = {(each.sampler, each.texture) for each in context.samplings}
    named: set[tuple[Instruction, bool]] = set()
    for use in uses:
        texture, sampler = use.image.variable, (use.sampler or use.image).variable
        pair = (stated.element_of(sampler, context), stated.element_of(texture, context))
        if pair in in_code:
            continue
        is_gather, said = use.instruction.op in images.GATHERS, stated.of_sampler(sampler, context)
        if not is_gather:
            axes, bias = (0, None) if pair in recorded else (ALL_AXES, 0.0)
            context.samplings[Sampling(*pair, axes, bias, filter="nearest", mipmap_filter="nearest")] = None
        if (texture, is_gather) in named or said.filter == said.mipmap_filter == "nearest":
            continue
        named.add((texture, is_gather))
        message = f"{spelled(texture, context)} cannot be filtered in WebGPU, so it needs a nearest sampler"
        if is_gather:
            context.report.warn(diagnose("unfilterable", use.instruction, message))
        else:
            context.differs(diagnose("unfilterable", use.instruction, message, _filter_advice(use, context)))


def _filter_advice(use: TextureUse, context: Context) -> str:
    texture, sampler = use.image.variable, (use.sampler or use.image).variable
    flag = f"--sampler {_spelled(stated.element_of(sampler, context)[:2])}"
    if ImageType(texture.type.pointee).dim == Dim.Cube:
        return f"pass {flag}=nearest, since no cube is filtered in code"
    if stated.of_sampler(sampler, context).filter is None:
        return f"pass {flag}=linear to filter it in code, or {flag}=nearest"
    return f"pass --texture {_spelled(stated.element_of(texture, context)[:2])}=depth to filter it in code"


class _Numbers:
    def __init__(self, stages: list[Stage], demands: list[_Demand]) -> None:
        self._options = stages[0][1].options
        self._given: set[Slot] = set()
        fits = self._options.fit_limits
        used = {
            (each.origin.set, each.origin.binding)
            for each in demands
            if each.origin.kind == bindings.DESCRIPTOR
        }
        warn_of_idle_moves(used, stages)
        self._places = new_places(used, stages)
        self._last_group = stages[0].context.target.limit("maxBindGroups") - 1 if fits else None
        self._count = (
            stages[0].context.target.limit("maxBindingsPerBindGroup") if fits else bindings.BINDINGS_PER_GROUP
        )
        # The numbers of pruned resources stay free, for a host that still binds them.
        self._reserved = {
            self._fitted(each["set"], each["binding"])
            for _, context in stages
            for each in context.report.removed_resources
            if not self._options.compact_bindings
        }
        sources = {
            self._fitted(each.origin.set, each.origin.binding)
            for each in demands
            if each.origin.kind == bindings.DESCRIPTOR
        }
        for kind in dict.fromkeys([each.origin.kind for each in demands]):
            slot = _requested(self._options, kind)
            if slot in sources:
                raise UnsupportedError(
                    Diagnostic(
                        "binding-taken",
                        f"the binding asked for the {kind}, {_spelled(slot)}, is taken: choose another",
                    )
                )
            if slot is not None and slot[1] >= bindings.BINDINGS_PER_GROUP:
                raise UnsupportedError(
                    Diagnostic(
                        "binding-too-high",
                        f"the binding asked for the {kind}, {_spelled(slot)}, is too high: choose one below "
                        f"{bindings.BINDINGS_PER_GROUP}",
                    )
                )
            if slot is not None:
                sources.add(slot)
        self._reserved |= sources
        self._next: dict[int, int] = {}
        for group, binding in self._reserved:
            if binding < self._count:
                self._next[group] = max(self._next.get(group, 0), binding + 1)

    def take(self, origin: Origin) -> Slot:
        slot = _requested(self._options, origin.kind)
        group, binding = self._fitted(origin.set, origin.binding)
        if origin.kind == bindings.DESCRIPTOR and binding < self._count:
            slot = (group, binding)
        if slot is None or slot in self._given:
            slot = self._free(group)
        self._given.add(slot)
        return slot

    def _fitted(self, group: int, binding: int) -> Slot:
        """It depends on nothing else, so that stages agree even if they are lowered one by one."""
        group, binding = self._places.get(
            (group, binding), (self._options.move_sets.get(group, group), binding)
        )
        if self._last_group is None or group <= self._last_group:
            return group, binding
        return self._last_group, binding + (group - self._last_group) * _FOLDING_STEP

    def _free(self, own_group: int) -> Slot:
        others = [] if self._last_group is None else range(self._last_group + 1)
        for group in [own_group, *others]:
            start = self._next.get(group, 0)
            for number in range(start, start + self._count):
                slot = (group, number % self._count)
                if slot not in self._reserved and slot not in self._given:
                    self._next[group] = number + 1
                    return slot
        raise UnsupportedError(
            Diagnostic(
                "too-many-bindings",
                f"set {own_group}: WebGPU has no group of more than {self._count} bindings",
                "use fewer resources",
            )
        )


def _requested(options: Options, kind: str) -> Slot | None:
    return {
        bindings.PUSH_CONSTANTS: options.push_constant_binding,
        bindings.DRAW_PARAMETERS: options.draw_parameters_binding,
        bindings.HEAP: options.heap_binding,
    }.get(kind)


def _spelled(slot: Slot) -> str:
    return f"{slot[0]}:{slot[1]}"
