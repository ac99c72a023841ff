"""Turn each access through a buffer address, or to a buffer that lives in the heap, into one to the heap.

An address is a byte offset. A table from the host has the offset and the size of each buffer. The heap is
an array of vectors if most loads are aligned to those and all stores fill them, and else of words.

    node.next.value + b[i]     =>     next = heap[(node.x + 8) >> 2];
                                      heap[next >> 2] + heap[(ranges.b.x >> 4) * 4 + i]
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.descriptors import resources
from spirvkit._internal.analysis.layout import Layouter, scalar_size
from spirvkit._internal.analysis.pointers import Reference, Trace, trace
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import retype_variable
from spirvkit._internal.edit.removal import remove_unused_declarations, remove_variables
from spirvkit._internal.emit import block_type
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer
from spirvkit._internal.passes.legalize.layout.flatten import Access, Flattener
from spirvkit._internal.passes.legalize.layout.sharing import forget_layouts
from spirvkit._internal.passes.legalize.layout.words import ARRAY, WORD, FlatBlock
from spirvkit._internal.passes.webgpu.heap.addresses import address_roots, addresses_to_words
from spirvkit._internal.passes.webgpu.memory.float_atomics import compute_on_bits
from spirvkit._internal.passes.webgpu.resources.slots import Slots, origin_of
from spirvkit._internal.passes.webgpu.resources.stated import element_of
from spirvkit._internal.report.bindings import DESCRIPTOR, HEAP, HEAP_RANGES, Origin
from spirvkit._internal.report.host import HEAP_ROW_SIZE
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import Decoration, ExecutionModel, StorageClass

_READS: Final = (op.Load, op.ArrayLength)


def lower_to_heap(module: Module, context: Context) -> bool:
    tenants = [
        each
        for each in resources(module)
        if origin_of(each, context).kind == DESCRIPTOR and element_of(each, context) in context.host.heap_rows
    ]
    traces = trace(module, tenants + address_roots(module))
    compute_on_bits(module, [access for each in traces for access in each.accesses])
    roots = tenants + address_roots(module)
    held = [each.type.pointee for each in roots]

    heap = _Heap(module, context)
    for each in trace(module, roots):
        heap.take(each)
    changed = heap.rewrite()
    remove_variables(module, [*tenants, *heap.unused])
    changed = addresses_to_words(module, heap.flattener.places) or changed
    if changed:
        forget_layouts(module, [each.resolved() for each in held])
        remove_unused_declarations(module)
    return changed


class _Heap:
    def __init__(self, module: Module, context: Context) -> None:
        self.flattener = Flattener(module, may_bitcast_halves=False, are_apart=True)
        self._module = module
        self._context = context
        self._block = FlatBlock(ARRAY, StorageClass.StorageBuffer, 0, None)
        self._variable = module.variable(StorageClass.StorageBuffer, module.uint_type(), "heap")
        self._table: Instruction | None = None
        self.unused = [self._variable]

    def take(self, uses: Trace) -> None:
        root, steps = uses.variable, self.flattener.steps
        if root.op == op.Variable:
            start = steps.start(root)
            start.variable, start.window = self._variable, self._row_of(root)
            subject = f"{Buffer(root).describe()} must live in the heap"
        else:
            start, subject = steps.at_address(root, self._variable), "a buffer address must become an offset"
        self._block.take_signedness(uses)
        self.flattener.follow(uses, start, self._block, subject)

    def rewrite(self) -> bool:
        self.flattener.survey()
        accesses = {each: one for each, own in self.flattener.accesses.items() for one in own.values()}
        if accesses:
            self._declare(accesses)
        self.flattener.rewrite()
        return len(accesses) > 0

    def _declare(self, accesses: dict[Instruction, Access]) -> None:
        module, variable = self._module, self._variable
        self._block.lanes = next((each for each in (4, 2) if _suits(accesses, each * WORD)), 1)
        held = self._block.declare(module, "Heap")
        held.decorate(Decoration.Block)
        held.member_names = {0: "words"}
        retype_variable(module, variable, held)
        module.version = max(module.version, grammar.V1_3)  # the first with that storage class
        Slots(module, self._context).place(variable, Origin(HEAP))
        self.unused = []
        writes = {each for each in accesses if each.op not in _READS}
        _check_vertex_shaders(module, writes)
        if not writes:
            variable.decorate(Decoration.NonWritable)
        if not all(each.is_stable for each in accesses.values()):
            variable.decorate(Decoration.Volatile)

    def _row_of(self, tenant: Instruction) -> Reference:
        module, rows = self._module, self._context.host.heap_rows
        if self._table is None:
            members = [module.vector_type(module.uint_type(), 2)] * len(rows)
            block = block_type(module, "HeapRanges", members, HEAP_ROW_SIZE)
            self._table = module.variable(StorageClass.Uniform, block, "heap_ranges")
            Slots(module, self._context).place(self._table, Origin(HEAP_RANGES))
        element, block = element_of(tenant, self._context), self._table.type.pointee
        self._context.heap_buffers.add(element)
        if name := Buffer(tenant).name:
            block.member_names = block.member_names or {}
            block.member_names.setdefault(rows[element], name)
        return Reference(self._table, [module.uint(rows[element])])


def _suits(accesses: dict[Instruction, Access], size: int) -> bool:
    """Whether elements of this many bytes would be right, and would save loads and stores."""
    gain, layouter = 0, Layouter()
    for instruction, (place, offset, *_) in accesses.items():
        if instruction.op == op.Load:
            gain += 1 if offset.remainder.modulus >= size else -1
        elif instruction.op == op.Store:
            is_dense = types.is_scalar(types.scalar_of(place.type)) or types.is_pointer(place.type)
            is_dense = is_dense and not place.lane_stride and scalar_size(place.type) >= WORD
            if (
                not is_dense
                or (layouter.size(place.type) or 1) % size
                or not offset.aligns(place.offset, size)
            ):
                return False
            gain += 1
        elif instruction.op != op.ArrayLength:
            return False
    return gain > 0


def _check_vertex_shaders(module: Module, writes: set[Instruction]) -> None:
    shaders = [each.function for each in module.entry_points if each.model == ExecutionModel.Vertex]
    for function in reachable_functions(shaders):
        for write in filter(writes.__contains__, function.instructions()):
            construct = "writes through buffer addresses in vertex shaders"
            raise refusal("write-in-vertex-shader", write, construct, "write in a compute or fragment shader")
