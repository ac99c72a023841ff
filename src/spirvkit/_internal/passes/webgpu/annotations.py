"""Keep only the decorations and names that WebGPU's front ends understand.

The others are hints, mean nothing on WebGPU, or have been turned into code.
Interpolation is put as WGSL wants it, and an entry point's name is made an identifier.

    OpDecorate %texture NonUniform     =>     (nothing)
    OpEntryPoint Vertex "sky::main"           OpEntryPoint Vertex "sky__main"
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.descriptors import resources
from spirvkit._internal.analysis.stage_variables import INTERPOLATION
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.check.webgpu.refusal import first_use, needs_feature, refusal
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_decorations
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module, is_interned
from spirvkit._internal.passes.webgpu.modes import NATIVE_MODES
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, StorageClass

_UNDERSTOOD: Final = frozenset([Decoration.SpecId])
_UNDERSTOOD_IN_BUFFERS: Final = frozenset(
    [
        *(Decoration.Block, Decoration.Offset, Decoration.ArrayStride),
        *(Decoration.MatrixStride, Decoration.ColMajor, Decoration.RowMajor),
    ]
)
_UNDERSTOOD_ON_VARIABLES: Final = frozenset(
    [
        *(Decoration.DescriptorSet, Decoration.Binding, Decoration.NonReadable, Decoration.NonWritable),
        *(Decoration.BuiltIn, Decoration.Location, Decoration.Index, Decoration.Invariant, *INTERPOLATION),
    ]
)


def trim_annotations(module: Module, context: Context) -> bool:
    needs_interning = False
    blocks = dict.fromkeys([each.type.pointee for each in resources(module)])
    in_buffers = {part for block in blocks for part in types.nested_types(block)}
    for each in [declaration for declaration in module.globals if declaration.decorations]:
        understood = _UNDERSTOOD_ON_VARIABLES if each.op == op.Variable else _UNDERSTOOD
        if each in in_buffers:
            understood = _UNDERSTOOD_IN_BUFFERS
        kept = tuple([decoration for decoration in each.decorations if decoration.kind in understood])
        needs_interning = needs_interning or (len(kept) < len(each.decorations) and is_interned(each.op))
        each.decorations = kept
    for function in module.functions:
        function.decorations = ()
        for each in function.parameters + function.instructions():
            each.decorations = ()
    if needs_interning:
        module.resolve()
    if not context.target.is_text:  # whose writer chooses the names
        _unify_member_names(module)
        names: set[str] = set()
        for entry_point in module.entry_points:
            _rename(entry_point, names, context)
    for entry_point in module.entry_points:
        function = entry_point.function
        function.execution_modes = tuple(
            [each for each in function.execution_modes if each.kind in NATIVE_MODES]
        )
        _settle_blend_sources(module, entry_point, context)
        for variable in entry_point.interface:
            _settle_qualifiers(entry_point, variable)
    return True


def _unify_member_names(module: Module) -> None:
    """Tint merges structs of one shape, and then looks for the members of one in the other."""
    shapes: dict[Instruction, tuple[Instruction | None, ...]] = {}
    names: dict[object, dict[int, str] | None] = {}
    for each in module.globals:
        if each.op == op.TypeStruct:
            members = tuple([types.without_arrays(member) for member in each.operands])
            shape = shapes[each] = tuple(
                [None if member.op == op.TypeStruct else member for member in members]
            )
            names[shape] = (
                each.member_names if names.get(shape, each.member_names) == each.member_names else None
            )
    for struct, shape in shapes.items():
        struct.member_names = names[shape]


def _rename(entry_point: EntryPoint, taken: set[str], context: Context) -> None:
    name = "".join([each if each.isascii() and each.isalnum() else "_" for each in entry_point.name])
    if not name[:1].isalpha():
        name = "entry" + name
    while name in taken:
        name += "_"
    taken.add(name)
    if name != entry_point.name:
        context.report.warn(
            Diagnostic(
                "entry-point-renamed",
                f"the entry point {entry_point.name!r} is now {name!r}: WGSL needs a unique identifier",
            )
        )
        entry_point.name = name


def _settle_blend_sources(module: Module, entry_point: EntryPoint, context: Context) -> None:
    seconds = [each for each in entry_point.interface if each.decoration_value(Decoration.Index)]
    if seconds and "dual-source-blending" not in context.target.features:
        remedy = needs_feature("dual-source-blending")
        raise refusal(
            "dual-source-blending", first_use(module, seconds[0]), "second blend source by default", remedy
        )
    for variable in entry_point.interface:
        if not seconds:
            variable.undecorate(Decoration.Index)
        elif variable.storage_class == StorageClass.Output and variable.has(Decoration.Location):
            if variable.decoration_value(Decoration.Location) != 0:
                raise refusal(
                    "dual-source-blending",
                    first_use(module, variable),
                    "second color with a second blend source",
                    "draw it apart",
                )
            variable.decorate(Decoration.Index, variable.decoration_value(Decoration.Index) or 0)


def _settle_qualifiers(entry_point: EntryPoint, variable: Instruction) -> None:
    is_output = variable.storage_class == StorageClass.Output
    if variable.decoration_value(Decoration.BuiltIn) != BuiltIn.Position:
        variable.undecorate(Decoration.Invariant)
    is_varying = is_output == (entry_point.model == ExecutionModel.Vertex)
    is_integer = types.scalar_of(variable.type.pointee).op == op.TypeInt
    is_flat = is_varying and (
        is_integer or (variable.has(Decoration.Flat) and variable.has(Decoration.Location))
    )
    if is_flat or not is_varying or not variable.has(Decoration.Location):
        remove_decorations(variable, INTERPOLATION)
    if is_flat:
        variable.decorate(Decoration.Flat)
