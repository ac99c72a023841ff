"""The inputs and outputs of an entry point, as its parameters and its result.

Inputs are values, handed on to the functions that read them, so WGSL still knows which are uniform.
An output is a part of the result, unless a function other than the entry point uses it.

    in vec2 uv;  out vec4 color;               @fragment
    void main() { color = ...; }       =>      fn main(@location(0) uv: vec2f) -> @location(0) vec4f { ... }
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.config.webgpu import STAGE_NAMES
from spirvkit._internal.formats.wgsl.code.values import Values
from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression, Variable
from spirvkit._internal.formats.wgsl.syntax.names import Names
from spirvkit._internal.formats.wgsl.tree.statements import RETURN, Assign, Body, Jump
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass

# Each with its name in WGSL, its type where SPIR-V may have another, and the extension that it needs.
_BUILT_INS: Final = {
    BuiltIn.Position: ("position", "", ""),
    BuiltIn.VertexIndex: ("vertex_index", "u32", ""),
    BuiltIn.InstanceIndex: ("instance_index", "u32", ""),
    BuiltIn.ClipDistance: ("clip_distances", "", "clip_distances"),
    BuiltIn.FragCoord: ("position", "", ""),
    BuiltIn.FrontFacing: ("front_facing", "", ""),
    BuiltIn.FragDepth: ("frag_depth", "", ""),
    BuiltIn.SampleId: ("sample_index", "u32", ""),
    BuiltIn.SampleMask: ("sample_mask", "u32", ""),
    BuiltIn.PrimitiveId: ("primitive_index", "u32", "primitive_index"),
    BuiltIn.NumWorkgroups: ("num_workgroups", "vec3u", ""),
    BuiltIn.WorkgroupId: ("workgroup_id", "vec3u", ""),
    BuiltIn.GlobalInvocationId: ("global_invocation_id", "vec3u", ""),
    BuiltIn.LocalInvocationId: ("local_invocation_id", "vec3u", ""),
    BuiltIn.LocalInvocationIndex: ("local_invocation_index", "u32", ""),
    BuiltIn.SubgroupSize: ("subgroup_size", "u32", "subgroups"),
    BuiltIn.SubgroupLocalInvocationId: ("subgroup_invocation_id", "u32", "subgroups"),
    BuiltIn.SubgroupId: ("subgroup_id", "u32", "subgroups"),
    BuiltIn.NumSubgroups: ("num_subgroups", "u32", "subgroups"),
}


def name_of(variable: Instruction) -> str:
    """Of an input or output: the source's name, else the built-in's, else one from its location."""
    built_in = variable.decoration_value(Decoration.BuiltIn)
    if built_in is not None and built_in in _BUILT_INS:
        return variable.name or _BUILT_INS[built_in][0]
    direction = "in" if variable.storage_class == StorageClass.Input else "out"
    return variable.name or f"{direction}{variable.decoration_value(Decoration.Location)}"


class Signature:
    """Makes `values` know the inputs and outputs. `used` has those that the code mentions."""

    def __init__(
        self, entry_point: EntryPoint, used: list[Instruction], values: Values, names: Names
    ) -> None:
        self.attributes = ["@" + STAGE_NAMES[entry_point.model]]
        self.parameters: list[str] = []
        self.result = ""  # with its attributes
        self.result_type = ""
        self._values = values
        self._names = names
        self._returned: Expression | None = None
        self._copied: list[tuple[Expression, Expression]] = []  # into the result, at each return
        if entry_point.model == ExecutionModel.GLCompute:
            self.attributes.append(f"@workgroup_size({', '.join(self._workgroup_size(entry_point))})")
        # A depth or a mask that is never written must not be part of the result.
        listed = [each for each in entry_point.interface if each in used or not _is_optional(each)]
        listed.sort(key=_order)
        for each in listed:
            if each.storage_class == StorageClass.Input:
                self._add_input(each)
        outputs = [each for each in listed if each.storage_class == StorageClass.Output]
        if len(outputs) == 1 and not outputs[0].has(Decoration.Index):
            self._add_lone_output(outputs[0])
        elif outputs:
            self._add_outputs(outputs, STAGE_NAMES[entry_point.model].capitalize() + "Output")
        self.initializers: Body = [
            Assign(values.of(each), values.of(each.operand))
            for each in outputs
            if each.operands and each not in values.scope.known
        ]

    def leave(self) -> Body:
        statements: Body = [Assign(place, value) for place, value in self._copied]
        statements.append(Jump(RETURN, self._returned))
        return statements

    def _workgroup_size(self, entry_point: EntryPoint) -> list[str]:
        sizes: list[str] = []
        for mode in entry_point.function.execution_modes:
            if mode.kind == ExecutionMode.LocalSize:
                sizes = [str(each) for each in mode.literals]
            elif mode.kind == ExecutionMode.LocalSizeId:
                sizes = [
                    str(each.bits) if each.op == op.Constant else self._values.taken_as(each, "u32").text
                    for each in mode.operands
                ]
        while len(sizes) > 1 and sizes[-1] == "1":
            sizes.pop()
        return sizes

    def _add_input(self, variable: Instruction) -> None:
        held, values = variable.type.pointee, self._values
        given = self._type_of(variable)
        name = self._names.give(name_of(variable), "input")
        self.parameters.append(f"{self._attributes_of(variable)} {name}: {given}")
        value = Expression(name)
        if held.op == op.TypeArray:  # the sample mask, of which WGSL has the first word
            words = [expressions.conversion(values.types.name(held.element), value, given)]
            value = expressions.call(
                values.types.name(held), words + [Expression("0")] * (types.part_count(held) - 1)
            )
        else:
            value = expressions.conversion(values.types.name(held), value, given)
        values.known[variable] = value

    def _add_lone_output(self, variable: Instruction) -> None:
        self.result_type = self._type_of(variable)
        self.result = f"{self._attributes_of(variable)} {self.result_type}"
        self._returned = self._held_apart(variable)

    def _add_outputs(self, outputs: list[Instruction], type_name: str) -> None:
        scope = self._values.scope
        self.result = self.result_type = scope.names.give(type_name, "Struct")
        self._returned = expressions.named(
            Variable(self._names.give("out", "v"), self.result, is_memory=True)
        )
        member_names, members = self._names.of_struct(), []
        for variable in outputs:
            name, wanted = member_names.give(name_of(variable), "member"), self._type_of(variable)
            members.append(f"{self._attributes_of(variable)} {name}: {wanted}")
            place = expressions.member(self._returned, name)
            if variable in scope.known or wanted != scope.types.name(variable.type.pointee):
                self._copied.append((place, self._held_apart(variable)))
            else:
                self._values.known[variable] = place
        scope.types.declare_struct(self.result, members)

    def _held_apart(self, output: Instruction) -> Expression:
        """The final value of an output that is a variable of its own."""
        values, held = self._values, output.type.pointee
        if output not in values.scope.known:
            name = self._names.give(name_of(output), "v")
            values.known[output] = expressions.named(Variable(name, values.types.name(held), is_memory=True))
        value = values.of(output)
        if output.decoration_value(Decoration.BuiltIn) != BuiltIn.SampleMask:
            return value
        return expressions.conversion(
            "u32", values.types.part(value, held, 0), values.types.name(held.element)
        )

    def _type_of(self, variable: Instruction) -> str:
        built_in = variable.decoration_value(Decoration.BuiltIn)
        fixed = "" if built_in is None or built_in not in _BUILT_INS else _BUILT_INS[built_in][1]
        return fixed or self._values.types.name(variable.type.pointee)

    def _attributes_of(self, variable: Instruction) -> str:
        extensions = self._values.scope.extensions
        built_in = variable.decoration_value(Decoration.BuiltIn)
        if built_in is not None:
            if built_in not in _BUILT_INS:
                raise refusal(
                    "built-in", variable, f"built-in {grammar.label('BuiltIn', built_in)}", "do without it"
                )
            name, _, extension = _BUILT_INS[built_in]
            if extension:
                extensions.add(extension)
            return f"@builtin({name})" + (" @invariant" if variable.has(Decoration.Invariant) else "")
        text = f"@location({variable.decoration_value(Decoration.Location)})"
        if variable.has(Decoration.Index):
            extensions.add("dual_source_blending")
            text += f" @blend_src({variable.decoration_value(Decoration.Index)})"
        return text + _interpolation(variable)


def _is_optional(variable: Instruction) -> bool:
    is_output = variable.storage_class == StorageClass.Output
    return is_output and variable.decoration_value(Decoration.BuiltIn) not in (None, BuiltIn.Position)


def _order(variable: Instruction) -> int:
    """Built-ins come first."""
    location = variable.decoration_value(Decoration.Location)
    return -1 if location is None else location


def _interpolation(variable: Instruction) -> str:
    if variable.has(Decoration.Flat):
        return " @interpolate(flat)"
    kind = "linear" if variable.has(Decoration.NoPerspective) else "perspective"
    if variable.has(Decoration.Sample):
        return f" @interpolate({kind}, sample)"
    if variable.has(Decoration.Centroid):
        return f" @interpolate({kind}, centroid)"
    return " @interpolate(linear)" if kind == "linear" else ""
