"""Replace or drop the built-in variables that WebGPU lacks. Blocks of them must have been split.

Those that no code uses go silently, and so does a point size of 1. Draw parameters come from the host.

    OpDecorate %size BuiltIn PointSize             %size = OpVariable %pointer Private
    %size = OpVariable %pointer Output      =>
"""

from __future__ import annotations

from spirvkit._internal.analysis.uses import users_among
from spirvkit._internal.base.hints import Final
from spirvkit._internal.check.webgpu.refusal import Obstacles, needs_feature, refusal
from spirvkit._internal.context import Context
from spirvkit._internal.edit.stage_copies import make_private
from spirvkit._internal.emit import prologue
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.host_values import HostValues
from spirvkit._internal.passes.webgpu.interface.samples import shade_per_sample
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass
from spirvkit._internal.spec.families import SUBGROUP_MASKS

_FROM_HOST: Final = {
    BuiltIn.BaseVertex: "base_vertex",
    BuiltIn.BaseInstance: "base_instance",
    BuiltIn.DrawIndex: "draw_index",
    BuiltIn.ViewIndex: "view_index",
}
_NATIVE: Final = (
    *(BuiltIn.Position, BuiltIn.VertexIndex, BuiltIn.InstanceIndex),
    *(BuiltIn.FragCoord, BuiltIn.FrontFacing, BuiltIn.FragDepth, BuiltIn.SampleId, BuiltIn.SampleMask),
    *(BuiltIn.NumWorkgroups, BuiltIn.WorkgroupId, BuiltIn.GlobalInvocationId),
    *(BuiltIn.LocalInvocationId, BuiltIn.LocalInvocationIndex),
)
_OPTIONAL: Final = {
    (BuiltIn.ClipDistance, StorageClass.Output): "clip-distances",
    (BuiltIn.PrimitiveId, StorageClass.Input): "primitive-index",
    (BuiltIn.SubgroupSize, StorageClass.Input): "subgroups",
    (BuiltIn.SubgroupLocalInvocationId, StorageClass.Input): "subgroups",
    (BuiltIn.SubgroupId, StorageClass.Input): "subgroups",
    (BuiltIn.NumSubgroups, StorageClass.Input): "subgroups",
    **{(each, StorageClass.Input): "subgroups" for each in SUBGROUP_MASKS},
}
_REMEDIES: Final = {
    BuiltIn.ClipDistance: "pass the distance in a variable of your own",
    BuiltIn.CullDistance: "pass the distance to the fragment shader, and discard there",
    BuiltIn.Layer: "draw each layer in a pass of its own",
    BuiltIn.ViewportIndex: "draw once for each viewport",
}


def replace_built_ins(module: Module, context: Context) -> bool:
    changed = shade_per_sample(module, context)
    ignored = _ignored_depths(module)
    make_private(module, ignored)
    lacking: dict[Instruction, int] = {}
    for variable in module.variables():
        built_in = variable.decoration_value(Decoration.BuiltIn)
        if built_in is not None and built_in not in _NATIVE:
            lacking[variable] = built_in
    if not lacking:
        return changed or len(ignored) > 0
    uses = users_among(module.functions, list(lacking))
    replaced: list[Instruction] = []
    with Obstacles() as obstacles:
        for each in lacking:
            with obstacles.noted():
                if not (uses[each] or each.operands) or _replace(
                    module, each, lacking[each], uses[each], context
                ):
                    replaced.append(each)
    used = {each: lacking[each] for each in replaced if uses[each]}
    _read_from_host(
        module, {each: _FROM_HOST[used[each]] for each in used if used[each] in _FROM_HOST}, context
    )
    make_private(module, replaced)
    return changed or len(ignored) + len(replaced) > 0


def _ignored_depths(module: Module) -> list[Instruction]:
    """Vulkan ignores the depth that a shader writes after early tests, and WebGPU would not."""
    is_ignored: dict[Instruction, bool] = {}
    for entry_point in module.entry_points:
        modes = entry_point.function.execution_modes
        is_early = any(each.kind == ExecutionMode.EarlyFragmentTests for each in modes)
        for each in entry_point.interface:
            if each.decoration_value(Decoration.BuiltIn) == BuiltIn.FragDepth:
                is_ignored[each] = is_early and is_ignored.get(each, True)
    return [each for each in is_ignored if is_ignored[each]]


def _replace(
    module: Module, variable: Instruction, built_in: int, uses: list[Instruction], context: Context
) -> bool:
    """Give the variable the value that it will have as a private one. False if it stays."""
    name, held = grammar.label("BuiltIn", built_in), variable.type.pointee
    place = uses[0] if uses else variable
    if built_in == BuiltIn.PointSize:
        for source in other_sizes(module, variable, uses):
            _note_points(
                "point-size", source, "WebGPU's points are 1 pixel, whatever PointSize says", context
            )
    elif built_in == BuiltIn.PointCoord:
        variable.operands = [constants.number(module, held, 0.5)]
        _note_points("point-coord", place, "WebGPU has no PointCoord, so it is (0.5, 0.5)", context)
    elif built_in == BuiltIn.ViewIndex:
        message = "ViewIndex comes from a uniform buffer of one word"
        advice = "draw each view by itself, with its number in that buffer"
        context.report.warn(diagnose("view-index", place, message, advice))
    elif built_in in _FROM_HOST:
        if context.options.draw_parameters_binding is None:
            message = f"{name} comes from a uniform buffer of three words"
            advice = "fill it with the base vertex, the base instance and the index of the draw"
            context.report.warn(diagnose("draw-parameter", place, message, advice))
    elif built_in == BuiltIn.DeviceIndex or not uses:
        variable.operands = [constants.zero(module, held)]
    else:
        feature = _OPTIONAL.get((built_in, variable.storage_class))
        in_vertex = [each.interface for each in module.entry_points if each.model == ExecutionModel.Vertex]
        is_in_wrong_stage = feature == "subgroups" and any(variable in each for each in in_vertex)
        if feature in context.target.features or is_in_wrong_stage:  # which the checks refuse
            return False
        remedy = _REMEDIES.get(built_in, "do without it") if feature is None else needs_feature(feature)
        raise refusal("built-in", place, f"built-in {name}" + (" by default" if feature else ""), remedy)
    return True


def other_sizes(module: Module, variable: Instruction, uses: list[Instruction]) -> list[Instruction]:
    """What may give a variable for the point size another value than 1."""
    held = variable.type.pointee
    sizes = {each: each.stored for each in uses if each.op == op.Store}
    if variable.operands and variable.operand is not constants.zero(module, held) and not sizes:
        sizes[variable] = variable.operand
    return [each for each in sizes if sizes[each] is not constants.number(module, held, 1)]


def _note_points(code: str, place: Instruction, message: str, context: Context) -> None:
    if not context.options.points:  # with it, they are still here only if the pipeline is refused already
        context.differs(diagnose(code, place, message, "pass --points to draw quads"))


def _read_from_host(module: Module, names: dict[Instruction, str], context: Context) -> None:
    host = HostValues(module, context)
    for entry_point in module.entry_points if names else []:
        with prologue(module, entry_point.function) as code:
            for variable in [each for each in entry_point.interface if each in names]:
                code.place(variable).store(host.load(code, names[variable]).bitcast(variable.type.pointee))
