"""The types that one instruction may take and give."""

from __future__ import annotations

from spirvkit._internal.analysis.memory import is_read_only
from spirvkit._internal.analysis.pointers import is_pointer_chain, root_of
from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.check.ir.images import check_image_instruction, is_image_instruction
from spirvkit._internal.check.ir.signatures import check_signature
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.spec import effects, families, grammar, op

# The other types of extensions only stand for themselves, as a sampler does.
_FOREIGN_COMPOSITES = (
    *(op.TypeCooperativeMatrixKHR, op.TypeCooperativeMatrixNV, op.TypeVectorIdEXT),
    *(op.TypeTensorARM, op.TypeNodePayloadArrayAMDX),
)


def check_instruction(instruction: Instruction) -> None:
    opcode = instruction.op
    is_chain = effects.is_access_chain(opcode) or is_pointer_chain(opcode)
    if opcode < op.DEBUG_BASE and not instruction.set_name:
        _check_no_notes(instruction)
    if opcode == op.SpecConstantOp:
        computed = instruction.clone()
        computed.become(instruction.wrapped_op, instruction.operands, instruction.literals[1:])
        if computed.op <= op.PtrDiff and not effects.is_pure(computed.op):  # extensions add their own
            raise InvalidModuleError(f"{instruction!r} cannot compute {grammar.form(computed.op).name}")
        check_instruction(computed)
    elif effects.is_debug(opcode):
        _check_debug(instruction)
    elif is_chain and instruction.type.op != op.TypePointer:
        raise InvalidModuleError(f"{instruction!r} cannot give {instruction.type!r}")
    elif is_chain and instruction.pointer.type.op != op.TypePointer:
        raise InvalidModuleError(f"{instruction!r} needs a typed pointer, not {instruction.pointer!r}")
    elif not effects.is_type(opcode) and not _has_foreign_types(instruction):
        check_signature(instruction)
        if is_image_instruction(opcode):
            check_image_instruction(instruction)
        elif not (_memory_fits(instruction) and _composite_fits(instruction) and _other_fits(instruction)):
            raise InvalidModuleError(f"the types of {instruction!r} and its operands do not fit together")
        _check_writable(instruction)


def _check_writable(instruction: Instruction) -> None:
    opcode = instruction.op
    writes = opcode in (op.Store, op.CopyMemory) or (effects.is_atomic(opcode) and opcode != op.AtomicLoad)
    if writes and is_read_only(root_of(instruction.pointer)):
        raise InvalidModuleError(f"{instruction!r} writes to memory that is read-only")


def _check_no_notes(instruction: Instruction) -> None:
    """Code may not depend on what can be stripped."""
    for each in instruction.operands:
        is_non_semantic = effects.is_debug(each.op) or each.set_name.startswith(grammar.NON_SEMANTIC)
        if is_non_semantic or each.op in (op.String, op.ExtInstImport, op.DebugPrintf):
            raise InvalidModuleError(f"{instruction!r} takes {each!r}, which is no value")


def _has_foreign_types(instruction: Instruction) -> bool:
    """Cooperative matrices, untyped pointers and the like bring rules of their own."""
    opcode = instruction.op
    given = [value.type for value in [instruction, *instruction.operands]]
    if is_image_instruction(opcode):
        is_ordinary = instruction.operand.type.op not in _FOREIGN_COMPOSITES
        return is_ordinary and any(each.op == op.TypeVectorIdEXT for each in given)
    if (
        opcode in families.LOADS_AND_STORES
        or opcode in families.POINTER_COMPARISONS
        or effects.is_atomic(opcode)
    ):
        return any(each.op == op.TypeUntypedPointerKHR for each in given)
    return opcode != op.FunctionCall and any(each.op in _FOREIGN_COMPOSITES for each in given)


def _memory_fits(instruction: Instruction) -> bool:
    opcode = instruction.op
    result = instruction.type
    if opcode == op.Variable:
        initializer = instruction.initializer
        return (
            result.op == op.TypePointer
            and result.storage_class == instruction.storage_class
            and (initializer is None or initializer.type is result.pointee)
        )
    is_atomic = effects.is_atomic(opcode)
    if not (op.Load <= opcode <= op.ArrayLength or is_atomic or is_pointer_chain(opcode)):
        return True
    pointer = instruction.pointer.type
    if pointer.op != op.TypePointer:
        return False
    held = pointer.pointee
    if is_atomic and not _atomic_operands_fit(instruction, held):
        return False
    if opcode == op.Store or opcode == op.AtomicStore:
        return instruction.operands[1 if opcode == op.Store else -1].type is held
    if opcode == op.Load or is_atomic:
        return result is held
    if opcode == op.CopyMemory:
        source = instruction.operands[1].type
        return source.op == op.TypePointer and source.pointee is held
    if opcode == op.ArrayLength:
        member = _part_at(held, instruction.literals)
        return result.op == op.TypeInt and held.op == op.TypeStruct and member.op == op.TypeRuntimeArray
    if opcode == op.CopyMemorySized:
        return True
    indices = instruction.indices
    if result.op != op.TypePointer or result.storage_class != pointer.storage_class:
        return False
    for index in indices[1:] if is_pointer_chain(opcode) else indices:
        if held.op in _FOREIGN_COMPOSITES:
            return True
        if index.type.op != op.TypeInt or (held.op == op.TypeStruct and index.op != op.Constant):
            return False
        held = _part_at(held, (index.bits if held.op == op.TypeStruct else 0,))
    return result.pointee is held


def _atomic_operands_fit(atomic: Instruction, held: Instruction) -> bool:
    _, *rest = atomic.operands
    count = 3 if atomic.op in (op.AtomicCompareExchange, op.AtomicCompareExchangeWeak) else 2
    scope_and_semantics, values = rest[:count], rest[count:]
    return all(each.type.op == op.TypeInt for each in scope_and_semantics) and all(
        each.type is held for each in values
    )


def _composite_fits(instruction: Instruction) -> bool:
    opcode = instruction.op
    result = instruction.type
    given = [operand.type for operand in instruction.operands]
    if opcode == op.CompositeExtract:
        return len(instruction.literals) > 0 and _part_at(given[0], instruction.literals) is result
    if opcode == op.CompositeInsert:
        part, whole = given
        return (
            len(instruction.literals) > 0
            and whole is result
            and _part_at(whole, instruction.literals) is part
        )
    if opcode == op.VectorExtractDynamic:
        vector, index = given
        return vector.op == op.TypeVector and vector.element is result and index.op == op.TypeInt
    if opcode == op.VectorInsertDynamic:
        vector, lane, index = given
        return vector is result and _part_at(vector, (0,)) is lane and index.op == op.TypeInt
    if opcode == op.VectorShuffle:
        available = sum([types.lanes(each) for each in given])
        return (
            all(
                each.op == op.TypeVector and each.element is types.scalar_of(result)
                for each in [result, *given]
            )
            and len(instruction.literals) == types.lanes(result)
            and all(lane < available or lane == grammar.UNDEFINED_LANE for lane in instruction.literals)
        )
    if opcode == op.CompositeConstruct and result.op == op.TypeVector:
        has_all_lanes = sum([types.lanes(each) for each in given]) == types.lanes(result)
        return has_all_lanes and all(types.scalar_of(each) is result.element for each in given)
    if opcode in families.CONSTRUCTORS:
        has_parts = types.part_count(result) == len(given) or (
            result.op == op.TypeArray and result.length.op != op.Constant
        )
        return has_parts and all(_part_at(result, (index,)) is each for index, each in enumerate(given))
    return True


def _other_fits(instruction: Instruction) -> bool:
    opcode = instruction.op
    result = instruction.type
    given = [operand.type for operand in instruction.operands]
    if opcode == op.FunctionCall:
        parameters = [parameter.type for parameter in instruction.callee.parameters]
        return result is instruction.callee.type and given[1:] == parameters
    if opcode == op.Select:
        condition, if_true, if_false = given
        return (
            types.scalar_of(condition).op == op.TypeBool
            and types.lanes(condition) in (1, types.lanes(result))
            and if_true is result
            and if_false is result
        )
    if opcode == op.CopyObject:
        return given[0] is result
    if opcode == op.CopyLogical:
        return _match_logically(given[0], result)
    if opcode == op.Bitcast:
        return (
            types.is_pointer(result)
            or types.is_pointer(given[0])
            or 0 < _bit_count(result) == _bit_count(given[0])
        )
    if opcode == op.BranchConditional:
        return given[0].op == op.TypeBool
    if opcode == op.DebugPrintf or opcode == op.Abort:
        texts = instruction.operands[: 1 if opcode == op.DebugPrintf else 2]
        return all(each.op == op.String for each in texts) and NO_TYPE not in given[len(texts) :]
    if opcode == op.ConstantNull or opcode == op.Phi:
        return result.op != op.TypeVoid and result.op != op.TypeFunction
    return True


def _check_debug(instruction: Instruction) -> None:
    opcode = instruction.op
    if opcode == op.DebugSource:
        fits = all(operand.op == op.String for operand in instruction.operands)
    elif opcode == op.DebugDeclare or opcode == op.DebugValue:
        variable, _, expression = instruction.operands[:3]
        fits = effects.is_debug(variable.op) and expression.op == op.DebugExpression
    elif opcode == op.DebugFunctionDefinition:
        described, function = instruction.operands[:2]
        fits = described.op == op.DebugFunction and function.op == op.Function
    else:
        fits = True
    if not fits:
        raise InvalidModuleError(f"{instruction!r} has an operand of the wrong kind")


def _part_at(composite: Instruction, path: tuple[int, ...]) -> Instruction:
    """NO_TYPE if there is no such part."""
    for index in path:
        count = types.part_count(composite)
        if index >= count and not (types.is_array(composite) and count == types.UNKNOWN):
            return NO_TYPE
        composite = types.part_type(composite, index)
    return composite


def _bit_count(value_type: Instruction) -> int:
    scalar = types.scalar_of(value_type)
    return scalar.width * types.lanes(value_type) if scalar.op in (op.TypeInt, op.TypeFloat) else 0


def _match_logically(source: Instruction, result: Instruction) -> bool:
    pairs = [(source, result)]
    seen = set(pairs)
    for first, second in pairs:
        if first is second:
            continue
        is_aggregate = first.op == op.TypeArray or first.op == op.TypeStruct
        if not is_aggregate or first.op != second.op or types.part_count(first) != types.part_count(second):
            return False
        for index in range(types.part_count(first) if first.op == op.TypeStruct else 1):
            pair = (types.part_type(first, index), types.part_type(second, index))
            if pair not in seen:
                seen.add(pair)
                pairs.append(pair)
    return True
