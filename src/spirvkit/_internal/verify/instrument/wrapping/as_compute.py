"""Turning a geometry, tessellation, task or mesh shader into a compute shader.

Each workgroup stands for one primitive, patch, point or mesh. Its stage variables become plain memory, which
a wrapper fills from a record in one buffer and saves to a record in another. So no device needs the stage
itself, and every output can be seen, which a rasterizer would clip or round away.
"""

from collections.abc import Iterator, Sequence

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.requirements import ARITHMETIC
from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.formats import LANES, UNWRITTEN
from spirvkit._internal.device.job import Shader
from spirvkit._internal.edit.convert import move_variables
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.flow import counted_loop
from spirvkit._internal.emit.places import Place
from spirvkit._internal.emit.scalars import U32
from spirvkit._internal.emit.values import Operand, Value
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Decoration, Instruction
from spirvkit._internal.passes.legalize.local_layout import strip_local_layouts
from spirvkit._internal.spec import enums, grammar, op
from spirvkit._internal.spec.enums import BuiltIn, Capability, ExecutionMode, StorageClass
from spirvkit._internal.verify.instrument import additions
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.instrument.slots import EACH, Slot, SlotKey, find_slots
from spirvkit._internal.verify.instrument.wrapping import words

INPUT_RECORDS = 24  # Further workgroups get the same again.

# What tells the rest of the pipeline how to run the stage.
PIPELINE_MODES = (
    *(ExecutionMode.Invocations, ExecutionMode.OutputVertices, ExecutionMode.OutputPrimitivesEXT),
    *(ExecutionMode.SpacingEqual, ExecutionMode.SpacingFractionalEven, ExecutionMode.SpacingFractionalOdd),
    *(ExecutionMode.VertexOrderCw, ExecutionMode.VertexOrderCcw, ExecutionMode.PointMode, ExecutionMode.Xfb),
    *(ExecutionMode.InputPoints, ExecutionMode.InputLines, ExecutionMode.InputLinesAdjacency),
    *(ExecutionMode.Triangles, ExecutionMode.InputTrianglesAdjacency),
    *(ExecutionMode.Quads, ExecutionMode.Isolines),
    *(ExecutionMode.OutputPoints, ExecutionMode.OutputLineStrip, ExecutionMode.OutputTriangleStrip),
    *(ExecutionMode.OutputLinesEXT, ExecutionMode.OutputTrianglesEXT),
)
_PIPELINE_CAPABILITIES = (
    *(
        Capability.Geometry,
        Capability.GeometryPointSize,
        Capability.GeometryStreams,
        Capability.MultiViewport,
    ),
    *(Capability.Tessellation, Capability.TessellationPointSize, Capability.MeshShadingEXT),
    *(Capability.ClipDistance, Capability.CullDistance, Capability.TransformFeedback, Capability.MultiView),
    *(Capability.ShaderLayer, Capability.ShaderViewportIndex, Capability.ShaderViewportIndexLayerEXT),
    *(Capability.FragmentShadingRateKHR, Capability.StorageInputOutput16),
)
_PIPELINE_EXTENSIONS = (
    "SPV_EXT_mesh_shader",
    "SPV_EXT_shader_viewport_index_layer",
    "SPV_KHR_fragment_shading_rate",
)
_COMPUTE_BUILTINS = (
    *(BuiltIn.NumWorkgroups, BuiltIn.WorkgroupId, BuiltIn.LocalInvocationId, BuiltIn.GlobalInvocationId),
    *(BuiltIn.LocalInvocationIndex, BuiltIn.NumSubgroups, BuiltIn.SubgroupId, BuiltIn.SubgroupSize),
    *(BuiltIn.SubgroupLocalInvocationId, BuiltIn.SubgroupEqMask, BuiltIn.SubgroupGeMask),
    *(BuiltIn.SubgroupGtMask, BuiltIn.SubgroupLeMask, BuiltIn.SubgroupLtMask),
)
_PAYLOAD = StorageClass.TaskPayloadWorkgroupEXT
_STAGE_CLASSES = (StorageClass.Input, StorageClass.Output, _PAYLOAD)
# A struct may serve a buffer too.
_LAYOUT = (
    *(enums.Decoration.Offset, enums.Decoration.MatrixStride),
    *(enums.Decoration.RowMajor, enums.Decoration.ColMajor),
)


def is_fed(slot: Slot) -> bool:
    """Whether an input comes from the buffer, and not from the dispatch."""
    return slot.variable.decoration_value(enums.Decoration.BuiltIn) not in _COMPUTE_BUILTINS


class Record:
    """Where each slot is. Row 0 is for the stage's own counts, and then a slot has a row for each element."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        self.slots = words.narrow(slots)
        lengths: dict[SlotKey, int] = {}
        for slot in slots:
            lengths[slot.key] = max(slot.elements, lengths.get(slot.key, 0))
        self.rows: dict[SlotKey, slice] = {}
        self.size = 1
        for key, length in lengths.items():
            self.rows[key] = slice(self.size, self.size + length)
            self.size += length


class Conversion:
    """A copy of the module that is being converted, and the code of the wrapper.

    The records are those of the first module. Their buffers are in set 0, at `binding` and the one after.
    """

    def __init__(self, entry: Entry, inputs: Record, outputs: Record, binding: int) -> None:
        self.module = module = entry.copy()
        (entry_point,) = module.entry_points
        module.functions = reachable_functions([entry_point.function])
        self._name, self._inputs, self._outputs = entry_point.name, inputs, outputs
        self._read, self._written = (
            [slot for slot in find_slots(module, entry_point, storage_class) if slot.key in record.rows]
            for storage_class, record in ((StorageClass.Input, inputs), (StorageClass.Output, outputs))
        )
        row = module.vector_type(module.uint_type(), LANES)
        self._source, self._sink = (additions.new_storage_buffer(module, row, binding + n) for n in (0, 1))
        self._initializers: dict[Instruction, Instruction] = {}
        builder, self.original = additions.wrap_entry_point(module)
        self.code = Code(builder)

    def become_compute(self, shares_outputs: bool, size: int | None) -> None:
        """`size` is that of a workgroup, for a stage that states none."""
        module = self.module
        (entry_point,) = module.entry_points
        entry_point.model = enums.ExecutionModel.GLCompute
        modes = [each for each in entry_point.function.execution_modes if each.kind not in PIPELINE_MODES]
        modes += [Decoration(ExecutionMode.LocalSize, (size, 1, 1))] if size else []
        entry_point.function.execution_modes = tuple(modes)
        module.capabilities = [each for each in module.capabilities if each not in _PIPELINE_CAPABILITIES]
        module.extensions = [each for each in module.extensions if each not in _PIPELINE_EXTENSIONS]
        module.require(Capability.Shader)
        for slot in (*self._read, *self._written):
            if needed := ARITHMETIC.get((op.TypeFloat if slot.kind == "float" else op.TypeInt, slot.bits)):
                module.require(needed)

        variables = [
            each
            for each in module.variables()
            if each.storage_class in _STAGE_CLASSES
            and each.decoration_value(enums.Decoration.BuiltIn) not in _COMPUTE_BUILTINS
        ]
        shared = [each for each in variables if shares_outputs and each.storage_class != StorageClass.Input]
        if shared and Capability.WorkgroupMemoryExplicitLayoutKHR in module.capabilities:
            raise CannotRunError("workgroup memory with a layout is not supported in this stage")
        for variable in variables:
            variable.decorations = ()
            if variable.operands:
                self._initializers[variable] = variable.operands.pop()
            for struct in types.nested_types(variable.type.pointee):
                if struct.op == op.TypeStruct:
                    struct.decorations = tuple(each for each in struct.decorations if each.kind in _LAYOUT)
        move_variables(module, shared, StorageClass.Workgroup)
        move_variables(module, [each for each in variables if each not in shared], StorageClass.Private)
        if module.version < grammar.V1_4:
            entry_point.interface = [each for each in entry_point.interface if each not in variables]

    def finish(self) -> Shader:
        module = self.module
        self.code.ret()
        # What was legal for stage variables is not for their stand-ins.
        pointers = [each for each in module.globals if each.op == op.TypePointer]
        module.remove_globals([each for each in pointers if each.storage_class == _PAYLOAD])
        strip_local_layouts(module)
        capabilities = tuple(grammar.label("Capability", each) for each in module.capabilities)
        return Shader("compute", write(module), self._name, capabilities)

    # The steps of a wrapper.

    def feed(self, code: Code) -> None:
        start = workgroup(code) % INPUT_RECORDS * self._inputs.size
        for slot, place, row in _each_element(self._read, self._inputs, start):
            place.store(words.from_row(code.place(self._source)[0][row].load(), slot).to(place.type))

    def blank(self, code: Code) -> None:
        """Mark the outputs as not written. There is no room for that mark in fewer than 32 bits."""
        for slot, place, _ in _each_element(self._written, self._outputs, code.value(0)):
            has_room = slot.bits == 32 and types.scalar_of(place.type).op != op.TypeBool
            place.store(constants.splat(self.module, place.type, UNWRITTEN if has_room else 0))

    def initialize(self, code: Code) -> None:
        self.blank(code)
        for variable, value in self._initializers.items():
            code.place(variable).store(value)

    def capture(self, record: Value) -> None:
        for slot, place, row in _each_element(self._written, self._outputs, record * self._outputs.size):
            self._save(row, slot.component, words.to_words(place.load()))

    def save_counts(self, record: Value, counts: Sequence[Operand]) -> Value:
        """Gives the last store."""
        values = [each.unsigned.to(U32) for each in record.code.values(counts)]
        return self._save(record * self._outputs.size, 0, values)

    def _save(self, row: Value, first: int, values: Sequence[Value]) -> Value:
        lanes = row.code.place(self._sink)[0][row]
        *_, last = (lanes[lane].store(word) for lane, word in enumerate(values, first))
        return last

    def input_named(self, builtin: str) -> Instruction | None:
        return next((slot.variable for slot in self._read if slot.builtin == builtin), None)


def workgroup(code: Code) -> Value:
    """Its number within the dispatch."""
    place, counts = (additions.load_builtin(code, x, 3) for x in (BuiltIn.WorkgroupId, BuiltIn.NumWorkgroups))
    return additions.flat_index(place, counts)


def _each_element(slots: Sequence[Slot], record: Record, start: Value) -> Iterator[tuple[Slot, Place, Value]]:
    """An element of each slot, and its row. Slots of one length share a loop."""
    code = start.code
    by_length: dict[int, list[Slot]] = {}
    for slot in slots:
        rows = record.rows[slot.key]
        by_length.setdefault(min(slot.elements, rows.stop - rows.start), []).append(slot)
    for length, alike in by_length.items():
        with counted_loop(code.value(0), length) as index:
            for slot in alike:
                path = [index.instruction if each == EACH else code.module.uint(each) for each in slot.path]
                yield slot, code.place(slot.variable, *path), start + index + record.rows[slot.key].start
