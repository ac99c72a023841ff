"""The shaders of one pipeline, what passes between them, and why some cannot be emulated."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import globals_used, reachable_functions
from spirvkit._internal.analysis.pointers import locate, trace
from spirvkit._internal.analysis.stage_variables import StagePart, stage_parts
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.check.webgpu.refusal import first_use, refusal
from spirvkit._internal.config.webgpu import EMULATED_STAGES
from spirvkit._internal.context import Stage
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Instruction, diagnose
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.webgpu.resources.storage_buffers import first_writes
from spirvkit._internal.passes.webgpu.stages.memory import Memory
from spirvkit._internal.passes.webgpu.stages.records import built_in_of
from spirvkit._internal.report.stages import StagePlan
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, StorageClass

_VERTEX: Final = ExecutionModel.Vertex
_TESSELLATION: Final = (ExecutionModel.TessellationControl, ExecutionModel.TessellationEvaluation)
# What each stage cannot do without.
_PARTNERS: Final[dict[int, tuple[int, ...]]] = {
    ExecutionModel.Geometry: (_VERTEX,),
    **dict.fromkeys(_TESSELLATION, (_VERTEX, *_TESSELLATION)),
    ExecutionModel.TaskEXT: (ExecutionModel.MeshEXT,),
    ExecutionModel.MeshEXT: (),
}
_FROM_EARLIER_STAGES: Final = (
    *(None, BuiltIn.Position, BuiltIn.PointSize, BuiltIn.ClipDistance, BuiltIn.CullDistance),
    *(BuiltIn.TessLevelOuter, BuiltIn.TessLevelInner),
)


class Shader:
    """`inputs` and `outputs` are all that pass between stages, and `read` and `written` those in use."""

    def __init__(self, stage: Stage, position: int, entry_point: EntryPoint, memory: Memory) -> None:
        self.module, self.context = stage
        self.position = position
        self.entry_point = entry_point
        self.memory = memory
        self.main = entry_point.function
        self.modes = {each.kind: each.literals for each in self.main.execution_modes}
        declared = stage_parts(entry_point, StorageClass.Input)
        self.inputs = [each for each in declared if built_in_of(each) in _FROM_EARLIER_STAGES]
        self.outputs = stage_parts(entry_point, StorageClass.Output)
        self.read = list(_accesses(self.module, self.inputs))
        self._writes = _accesses(self.module, self.outputs)
        self.written = list(self._writes)

    def writes_only(self, output: StagePart, constant: Instruction) -> bool:
        return all(each.op == op.Load or each.stored is constant for each in self._writes[output])

    def uses(self, *opcodes: int) -> list[Instruction]:
        functions = reachable_functions([self.main])
        return [each for function in functions for each in function.instructions() if each.op in opcodes]

    def has_side_effects(self) -> bool:
        buffers = [each for each in globals_used(self.main) if each.has(Decoration.Binding)]
        writable = [each for each in buffers if types.without_arrays(each.type.pointee).op == op.TypeStruct]
        return bool(first_writes(self.module, writable) or self.uses(op.ImageWrite, op.ImageTexelPointer))

    def mode(self, *kinds: int) -> int:
        """Which of these it has."""
        return stated_mode([self], kinds)

    def number(self, kind: int) -> int:
        """That of a mode which it must have."""
        return self.modes[self.mode(kind)][0]


class Pipeline:
    def __init__(self, stages: list[Stage]) -> None:
        self.plan = StagePlan()
        self.shaders: dict[int, Shader] = {}
        for position, stage in enumerate(stages):
            stage.context.stages = self.plan
            memory = Memory(*stage)
            for each in stage.module.entry_points:
                self.shaders[each.model] = Shader(stage, position, each, memory)
        self.before_drawing = [
            each for model, each in self.shaders.items() if model != ExecutionModel.Fragment
        ]
        for shader in self.before_drawing:
            for part in shader.read + shader.written:
                _check_part(shader.module, part)


def stated_mode(shaders: list[Shader], choices: tuple[int, ...], default: int | None = None) -> int:
    """The one that any of the shaders has."""
    found = [each for each in choices if any(each in shader.modes for shader in shaders)]
    if len(found) > 1 or (default is None and not found):
        names = [grammar.label("ExecutionMode", each) for each in found or choices]
        fault = f"both {' and '.join(names)}" if found else f"no {' or '.join(names)}"
        message = f"the {_label(shaders[-1].entry_point.model)} stage has {fault}, which Vulkan forbids"
        raise UnsupportedError(diagnose("not-vulkan", shaders[-1].main, message))
    return found[0] if found else default or 0


def emulated_in(stages: list[Stage]) -> list[EntryPoint]:
    return [each for module, _ in stages for each in module.entry_points if each.model in EMULATED_STAGES]


def check_whole(stages: list[Stage]) -> None:
    """That these are the shaders of one pipeline."""
    entry_points = [each for module, _ in stages for each in module.entry_points]
    models, emulated = [each.model for each in entry_points], emulated_in(stages)
    for each in emulated:
        lacking = [_label(partner) for partner in _PARTNERS[each.model] if partner not in models]
        if len(models) == 1 or lacking:
            without = "on its own" if len(models) == 1 else f"without a {' and a '.join(lacking)} stage"
            how = "under one stem" if stages[0].context.options.for_host else "with --host, with --pipeline"
            advice = f"give all the stages of its pipeline, {how} or in a manifest"
            raise refusal("stage", each.function, f"{_label(each.model)} stage {without}", advice)
    is_mixed = ExecutionModel.MeshEXT in models and _VERTEX in models
    if is_mixed or len(set(models)) < len(models) or ExecutionModel.GLCompute in models:
        construct = f"{_label(emulated[0].model)} stage, and these shaders are more than its pipeline"
        raise refusal("stage", emulated[0].function, construct, "give one shader for each stage")
    passed = [
        variable
        for each in entry_points
        for variable in dict.fromkeys(each.interface)
        if variable.storage_class
        in (StorageClass.Input, StorageClass.Output, StorageClass.TaskPayloadWorkgroupEXT)
    ]
    if len(set(passed)) < len(passed):
        construct = f"{_label(emulated[0].model)} stage, and these entry points share an input or output"
        raise refusal("stage", emulated[0].function, construct, "part them with link --split-entry-points")
    if len([context for _, context in stages if context.report.aborts]) > 1:
        construct = "way to record the aborts of several of these stages"
        raise refusal("stage", emulated[0].function, construct, "pass --abort-strategy return")


def check_passable(module: Module, variable: Instruction, held: Instruction) -> None:
    """That a record can hold it."""
    for each in types.nested_types(held):
        if types.is_pointer(each) or (each.op in (op.TypeInt, op.TypeFloat) and each.width > 32):
            construct = "64-bit numbers between stages"
            raise refusal("stage-variable", first_use(module, variable), construct, "pass two words for each")
        if types.is_array(each) and types.part_count(each) == types.UNKNOWN:
            construct = "arrays of a specialized length between stages"
            raise refusal("stage-variable", first_use(module, variable), construct, "use --freeze-spec-const")


def _check_part(module: Module, part: StagePart) -> None:
    check_passable(module, part.variable, part.single_type)
    held = part.variable.type.pointee
    if part.member != WHOLE and types.is_array(held.element if part.is_arrayed else held):
        place = first_use(module, part.variable)
        raise refusal("stage-variable", place, "arrays of blocks between stages", "put arrays in one block")


def _accesses(module: Module, parts: list[StagePart]) -> dict[StagePart, list[Instruction]]:
    """The loads and stores of each part that has any."""
    members: dict[Instruction, list[StagePart]] = {}
    for part in parts:
        members.setdefault(part.variable, []).append(part)
    found: dict[StagePart, list[Instruction]] = {each: [] for each in parts}
    for uses in trace(module, list(members)):
        own = members[uses.variable]
        for access in [each for each in uses.accesses if each.op in (op.Load, op.Store)]:
            inner = locate(module, access.pointer).indices[own[0].is_arrayed :]
            for part in [own[inner[0].bits]] if inner and len(own) > 1 else own:
                found[part].append(access)
    return {part: accesses for part, accesses in found.items() if accesses}


def _label(model: int) -> str:
    return grammar.label("ExecutionModel", model)
