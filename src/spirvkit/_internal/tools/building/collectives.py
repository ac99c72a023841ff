"""What invocations do together: barriers, atomics and subgroup operations."""

from __future__ import annotations

from collections.abc import Sequence

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, GroupOperation, MemorySemantics, Scope, StorageClass
from spirvkit._internal.tools.building.arguments import chosen, expect
from spirvkit._internal.tools.building.places import Place
from spirvkit._internal.tools.building.types import Type, boolean, u32, vector, void
from spirvkit._internal.tools.building.values import Emitter, Operand, Value

_MEMORIES = {
    "shared": MemorySemantics.WorkgroupMemory,
    "storage": MemorySemantics.UniformMemory,
    "images": MemorySemantics.ImageMemory,
}
_ATOMIC_SCOPES = {
    StorageClass.Workgroup: Scope.Workgroup,
    StorageClass.StorageBuffer: Scope.Device,
    StorageClass.Image: Scope.Device,
}
# The opcode for unsigned integers, that for signed ones, and the number of operands.
_ATOMICS = {
    "load": (op.AtomicLoad, op.AtomicLoad, 0),
    "store": (op.AtomicStore, op.AtomicStore, 1),
    "exchange": (op.AtomicExchange, op.AtomicExchange, 1),
    "compare_exchange": (op.AtomicCompareExchange, op.AtomicCompareExchange, 2),
    "add": (op.AtomicIAdd, op.AtomicIAdd, 1),
    "sub": (op.AtomicISub, op.AtomicISub, 1),
    "min": (op.AtomicUMin, op.AtomicSMin, 1),
    "max": (op.AtomicUMax, op.AtomicSMax, 1),
    "and": (op.AtomicAnd, op.AtomicAnd, 1),
    "or": (op.AtomicOr, op.AtomicOr, 1),
    "xor": (op.AtomicXor, op.AtomicXor, 1),
}


def _integers(opcode: int, **others: int) -> dict[str, int]:
    return {"u": opcode, "i": opcode, **others}


_REDUCTIONS = {
    "add": _integers(op.GroupNonUniformIAdd, f=op.GroupNonUniformFAdd),
    "mul": _integers(op.GroupNonUniformIMul, f=op.GroupNonUniformFMul),
    "min": _integers(op.GroupNonUniformUMin, i=op.GroupNonUniformSMin, f=op.GroupNonUniformFMin),
    "max": _integers(op.GroupNonUniformUMax, i=op.GroupNonUniformSMax, f=op.GroupNonUniformFMax),
    "and": _integers(op.GroupNonUniformBitwiseAnd, bool=op.GroupNonUniformLogicalAnd),
    "or": _integers(op.GroupNonUniformBitwiseOr, bool=op.GroupNonUniformLogicalOr),
    "xor": _integers(op.GroupNonUniformBitwiseXor, bool=op.GroupNonUniformLogicalXor),
}
_SCANS = {"inclusive": GroupOperation.InclusiveScan, "exclusive": GroupOperation.ExclusiveScan}
# The opcode, the operands, and the result if it is not of the value's type. An operand is a value (v),
# a condition (c), an invocation (i), or a Python number below a limit.
_EXCHANGES: dict[str, tuple[int, Sequence[str | int], Type | None]] = {
    "elect": (op.GroupNonUniformElect, "", boolean),
    "all": (op.GroupNonUniformAll, "c", boolean),
    "any": (op.GroupNonUniformAny, "c", boolean),
    "all_equal": (op.GroupNonUniformAllEqual, "v", boolean),
    "ballot": (op.GroupNonUniformBallot, "c", vector(u32, 4)),
    "broadcast": (op.GroupNonUniformBroadcast, ("v", 128), None),
    "broadcast_first": (op.GroupNonUniformBroadcastFirst, "v", None),
    "shuffle": (op.GroupNonUniformShuffle, "vi", None),
    "shuffle_xor": (op.GroupNonUniformShuffleXor, "vi", None),
    "shuffle_up": (op.GroupNonUniformShuffleUp, "vi", None),
    "shuffle_down": (op.GroupNonUniformShuffleDown, "vi", None),
    "quad_broadcast": (op.GroupNonUniformQuadBroadcast, ("v", 4), None),
    "quad_swap": (op.GroupNonUniformQuadSwap, ("v", 3), None),
}


def barrier(emitter: Emitter, memories: Sequence[str], waits: bool) -> None:
    semantics = MemorySemantics.AcquireRelease
    for each in memories:
        semantics |= chosen("kind of memory", each, _MEMORIES)
    if waits or "shared" in memories:
        emitter.only_in(("compute",), "a barrier for the workgroup")
    if "storage" in memories or "images" in memories:
        emitter.declarations.needs_coherence = True
    if waits:
        emitter.effect(op.ControlBarrier, emitter.constants(Scope.Workgroup, Scope.Workgroup, semantics))
    else:
        scope = Scope.Workgroup if set(memories) == {"shared"} else Scope.Device
        emitter.effect(op.MemoryBarrier, emitter.constants(scope, semantics))


def atomic(emitter: Emitter, name: str, place: Place, given: Sequence[Operand]) -> Value:
    unsigned, signed, count = chosen("atomic operation", name, _ATOMICS)
    of = expect(Place, place).type
    if place.storage_class not in _ATOMIC_SCOPES:
        raise UsageError(
            "an atomic needs a storage buffer, shared memory or a texel, and not through a parameter"
        )
    if not of.is_integer or of.size < 32:
        raise UsageError(f"an atomic needs an integer of 32 or 64 bits, not {of}")
    if len(given) != count:
        raise UsageError(f"the atomic {name} takes {count} values, not {len(given)}")
    place.check_writable()
    if of.size == 64:
        emitter.declarations.module.require(Capability.Int64Atomics)
    relaxed = [0] * max(count, 1)
    operands = [place.pointer(emitter), *emitter.constants(_ATOMIC_SCOPES[place.storage_class], *relaxed)]
    operands += [emitter.operand(each, of) for each in reversed(given)]  # the expected value comes last
    return emitter.emit(signed if of.kind == "i" else unsigned, void if name == "store" else of, operands)


def subgroup(emitter: Emitter, name: str, given: Sequence[Operand], scan: str | None) -> Value:
    chosen("subgroup operation", name, {**_REDUCTIONS, **_EXCHANGES})
    if scan is not None and name not in _REDUCTIONS:
        raise UsageError(f"the subgroup operation {name} has no scan")
    opcode, roles, result = _EXCHANGES.get(name, (0, "v", None))
    if len(given) != len(roles):
        raise UsageError(f"the subgroup operation {name} takes {len(roles)} values, not {len(given)}")
    values = [_subgroup_operand(emitter, role, each) for role, each in zip(roles, given, strict=True)]
    operands = emitter.constants(Scope.Subgroup) + [each.instruction for each in values]
    result = result or values[0].type
    if opcode:
        return emitter.emit(opcode, result, operands)
    if result.scalar.kind not in _REDUCTIONS[name]:
        raise UsageError(f"{result} has no subgroup operation {name}")
    operation = GroupOperation.Reduce if scan is None else chosen("scan", scan, _SCANS)
    return emitter.emit(_REDUCTIONS[name][result.scalar.kind], result, operands, operation)


def _subgroup_operand(emitter: Emitter, role: str | int, given: Operand) -> Value:
    if role == "v":
        (value,) = emitter.alike(given)
        if not value.type.is_numeric:
            raise UsageError(f"a subgroup operation takes scalars and vectors, not {value.type}")
        return value
    if isinstance(role, int) and not (isinstance(given, int) and given < role):
        raise UsageError(f"a Python number below {role} is needed here, not {given!r}")
    return emitter.value(given, boolean if role == "c" else u32)
