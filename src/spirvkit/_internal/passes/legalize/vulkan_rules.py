"""Respell what SPIR-V allows and older compilers emit, but Vulkan's rules now forbid.

OpAtomicLoad %uint %p %device %UniformMemory     =>     OpAtomicLoad %uint %p %device %None
%xy = OpImageRead %vec2 %image %at               =>     %all = OpImageRead %vec4 %image %at
                                                        %xy = OpVectorShuffle %vec2 %all %all 0 1
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.requirements import with_implied
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.local_layout import strip_local_layouts
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import Capability, Decoration, MemorySemantics, StorageClass

# An entry point may list one variable of each.
ONE_EACH: Final = (
    *(StorageClass.PushConstant, StorageClass.IncomingRayPayloadKHR, StorageClass.IncomingCallableDataKHR),
    *(StorageClass.HitAttributeKHR, StorageClass.ShaderRecordBufferKHR, StorageClass.TaskPayloadWorkgroupEXT),
)
_ORDERED: Final = families.BARRIERS | families.ATOMICS | families.FLOAT_ATOMICS
_ACQUIRE: Final = MemorySemantics.Acquire
_RELEASE: Final = MemorySemantics.Release
_BOTH: Final = MemorySemantics.AcquireRelease | MemorySemantics.SequentiallyConsistent
_MEMORIES: Final = (
    MemorySemantics.UniformMemory
    | MemorySemantics.WorkgroupMemory
    | MemorySemantics.ImageMemory
    | MemorySemantics.OutputMemory
)
_MEMORY_OF: Final = {
    StorageClass.Workgroup: MemorySemantics.WorkgroupMemory,
    StorageClass.TaskPayloadWorkgroupEXT: MemorySemantics.WorkgroupMemory,
    StorageClass.Image: MemorySemantics.ImageMemory,
}
_TEXEL_LANES: Final = 4


def follow_vulkan_rules(module: Module, context: Context) -> bool:
    found = find(module, _ORDERED | {op.ImageRead})
    changes = [
        strip_local_layouts(module),
        rewrite(module, {each for each in found if _is_short_read(each)}, read_whole_texel),
        *[_restate_semantics(module, each) for each in found if each.op in _ORDERED],
        _unlist_spare_variables(module),
        _restate_capabilities(module),
    ]
    return any(changes)


def _is_short_read(instruction: Instruction) -> bool:
    return instruction.op == op.ImageRead and types.lanes(instruction.type) < _TEXEL_LANES


def read_whole_texel(builder: Builder, read: Instruction) -> Instruction:
    whole = builder.keep(read.clone())
    whole.type = builder.module.vector_type(types.scalar_of(read.type), _TEXEL_LANES)
    if types.lanes(read.type) == _TEXEL_LANES:
        return whole
    lanes = [builder.extract(whole, lane) for lane in range(types.lanes(read.type))]
    return builder.construct(read.type, lanes) if len(lanes) > 1 else lanes[0]


def _restate_semantics(module: Module, instruction: Instruction) -> bool:
    opcode = instruction.op
    slots = grammar.form(opcode).slots
    positions = [at for at, slot in enumerate(slots) if slot.kind.name == "IdMemorySemantics"]
    before = instruction.operands.copy()
    for at in positions:
        if constants.is_scalar(before[at]):
            only_reads = opcode == op.AtomicLoad or at != positions[0]  # as a failed exchange does
            orders = _ACQUIRE if only_reads else _RELEASE if opcode == op.AtomicStore else _ACQUIRE | _RELEASE
            bits = _legal_semantics(before[at].bits, orders, instruction)
            if bits != before[at].bits:
                instruction.operands[at] = module.constant(before[at].type, bits)
    return instruction.operands != before


def _legal_semantics(bits: int, possible: int, user: Instruction) -> int:
    """An order and a kind of memory go together. Vulkan has always read the strongest order as both ways."""
    order = (_ACQUIRE | _RELEASE if bits & _BOTH else bits) & possible
    memories = bits & _MEMORIES
    if user.op in families.BARRIERS and memories and not order:
        order = possible
    if (
        user.op not in families.BARRIERS and order and not memories
    ):  # Drivers take an atomic to order its own kind.
        memories = _MEMORY_OF.get(user.pointer.type.storage_class, MemorySemantics.UniformMemory)
    if user.op == op.MemoryBarrier and not memories:  # which may not be relaxed
        order, memories = order or possible, MemorySemantics.UniformMemory
    if not (order and memories):
        is_relaxed = not (bits & (_BOTH | _ACQUIRE | _RELEASE | _MEMORIES))
        return bits if is_relaxed else bits & MemorySemantics.Volatile
    spelled = MemorySemantics.AcquireRelease if order == _ACQUIRE | _RELEASE else order
    return bits & ~(_BOTH | _ACQUIRE | _RELEASE) | spelled | memories


def _unlist_spare_variables(module: Module) -> bool:
    """DXC had each entry point of a library list the payloads of all."""
    changed = False
    for entry_point in module.entry_points:
        classes = [each.storage_class for each in entry_point.interface]
        crowded = [each for each in ONE_EACH if classes.count(each) > 1]
        if crowded:
            used = set(globals_used(entry_point.function))
            listed = [
                each for each in entry_point.interface if each.storage_class not in crowded or each in used
            ]
            changed = changed or len(listed) < len(classes)
            entry_point.interface = listed
    return changed


def _restate_capabilities(module: Module) -> bool:
    before = module.capabilities
    module.capabilities = [each for each in before if each != Capability.UniformDecoration]  # Shader has it
    has_unsized_array = any(
        each.op == op.Variable
        and each.type.pointee.op == op.TypeRuntimeArray
        and each.has(Decoration.Binding)
        for each in module.globals
    )
    if has_unsized_array and Capability.RuntimeDescriptorArray not in with_implied(before):
        module.require(Capability.RuntimeDescriptorArray)
        if module.version < grammar.V1_5:
            module.require_extension("SPV_EXT_descriptor_indexing")
    return module.capabilities != before
