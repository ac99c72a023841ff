"""Finding the integers in buffers that a shader takes for addresses."""

from spirvkit._internal.analysis import layout
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op
from spirvkit._internal.verify.instrument.dataflow import Dataflow

Member = tuple[Instruction, int]


def declare_addresses(module: Module) -> None:
    """Give each such member the type of the pointer that it becomes. The module is then only to reflect."""
    code = [each for function in module.functions for each in function.instructions()]
    conversions = dict.fromkeys(
        each for each in code if each.op in (op.ConvertUToPtr, op.Bitcast) and layout.is_address(each.type)
    )

    def is_origin(value: Instruction) -> bool:
        return value not in conversions and (layout.is_address(value.type) or _wide_member(value) is not None)

    dataflow = Dataflow(module.functions)
    pointers: dict[Member, Instruction] = {}
    converted: dict[Instruction, Instruction] = {}  # the type of pointer that each value ends up as
    for source, user in dataflow.behind(conversions, is_origin).items():
        converted[source] = converted[user] if user else source.type
        if member := _wide_member(source):
            pointers.setdefault(member, converted[source])
    for (struct, index), pointer in pointers.items():
        holder, position = struct, index
        while types.is_array(holder.operands[position]):
            holder.operands[position] = array = holder.operands[position].clone()
            holder, position = array, 0
        holder.operands[position] = pointer


def _wide_member(access: Instruction) -> Member | None:
    """The member of a buffer that an access chain or an extract picks, if it could hold an address."""
    if effects.is_access_chain(access.op):
        held, path = (
            access.pointer.type.pointee,
            tuple(index.bits if index.op == op.Constant else 0 for index in access.indices),
        )
    elif access.op == op.CompositeExtract:
        held, path = access.operand.type, access.literals
    else:
        return None
    member = None
    for index in path:
        if held.op == op.TypeStruct:
            member = (held, index) if held.has(enums.Decoration.Offset, index) else None
        held = types.part_type(held, index)
    if member is None:
        return None
    struct, index = member
    number = types.without_arrays(struct.operands[index])
    is_integer = types.scalar_of(number).op == op.TypeInt
    return (
        member
        if is_integer and types.lanes(number) * layout.scalar_size(number) == layout.ADDRESS_SIZE
        else None
    )
