"""Reductions of straight code: dropping an instruction, or giving its users something simpler."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.analysis.requirements import ARITHMETIC
from spirvkit._internal.analysis.uses import UseCounts
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op
from spirvkit._internal.tools.reduce.reduction import Reduction
from spirvkit._internal.verify.instrument.dataflow import Dataflow, loop_bounds

# Each value, with what takes its place.
Swaps = Iterator[tuple[Instruction, Instruction]]

_ANCESTORS_SEARCHED = 32
_OWN_MEMORY = (enums.StorageClass.Function, enums.StorageClass.Private)
_SHORT_TABLE = 64
_FILLED_BYTES = 0x0305070903050709


def _unused(module: Module) -> list[Instruction]:
    """The last come first, since an early store may be what a later one needs."""
    found = []
    for function in module.functions:
        counts = UseCounts(function)
        code = [each for each in function.instructions() if not effects.is_terminator(each.op)]
        found += [each for each in code if counts[each] == 0]
    return found[::-1]


def _drop(module: Module, instructions: Sequence[Instruction]) -> None:
    gone = set(instructions)
    for function in module.functions:
        function.variables = [each for each in function.variables if each not in gone]
        for block in function.blocks:
            block.phis = [each for each in block.phis if each not in gone]
            block.body = [each for each in block.body if each not in gone and gone.isdisjoint(each.operands)]
        function.resolve()


def _results(function: Function) -> list[Instruction]:
    return [
        each
        for block in function.blocks
        for each in (*block.phis, *block.body)
        if types.is_plain_data(each.type) or each.type.op == op.TypeCooperativeMatrixKHR
    ]


def _has_constants(module: Module, value_type: Instruction) -> bool:
    """Without its capability, a narrow number can only be loaded, stored and converted."""
    for part in types.nested_types(value_type):
        needed = ARITHMETIC.get((part.op, part.width)) if part.op in (op.TypeInt, op.TypeFloat) else None
        if types.is_pointer(part) or (needed is not None and needed not in module.capabilities):
            return False
    return True


def _constant(module: Module, value_type: Instruction, number: int) -> Instruction:
    if types.is_scalar(types.scalar_of(value_type)):
        return constants.number(module, value_type, number)
    return module.null(value_type)


def _to_constants(number: int) -> Reduction:
    def sites(module: Module) -> list[Instruction]:
        values = [each for function in module.functions for each in _results(function)]
        return [each for each in values if _has_constants(module, each.type)]

    def apply(module: Module, values: Sequence[Instruction]) -> None:
        _swap(module, [(each, _constant(module, each.type, number)) for each in values])

    return Reduction(f"values become {number}", sites, apply)


def _by_ancestors(choice: int, function: Function) -> Swaps:
    """Skips a stretch of a computation: the nearest, or next nearest, source of the same type."""
    computed = {*function.parameters, *function.instructions()}
    for value in _results(function):
        sources = list(dict.fromkeys(value.operands))
        for source in islice(sources, _ANCESTORS_SEARCHED):  # which grows meanwhile
            sources += [each for each in source.operands if source in computed and each not in sources]
        alike = [each for each in sources if each.type is value.type and each in computed]
        if len(alike) > choice:
            yield value, alike[choice]


def _by_first_of_type(function: Function) -> Swaps:
    """Skips a whole computation, but for a value that the optimizer cannot know, as it can a constant."""
    dominators = Dominators(function)
    results = set(_results(function))
    firsts = {each.type: (function.entry, each) for each in reversed(function.parameters)}
    for block in dominators.preorder:
        for value in filter(results.__contains__, (*block.phis, *block.body)):
            home, first = firsts.get(value.type, (None, value))
            if home is not None and dominators.dominates(home, block):
                yield value, first
            else:
                firsts[value.type] = block, value


def _swaps(find: Callable[[Function], Swaps], module: Module) -> list[tuple[Instruction, Instruction]]:
    return [swap for function in module.functions if function.blocks for swap in find(function)]


def _swap(module: Module, swaps: Sequence[tuple[Instruction, Instruction]]) -> None:
    for value, replacement in swaps:
        value.replace_with(replacement)
    module.resolve()


def _shared_constants(module: Module) -> list[tuple[Instruction, Instruction]]:
    """Each constant that only arithmetic needs, with an earlier one that might do as well."""
    code = [each for function in module.functions for each in function.instructions()]
    users = [
        each for each in code + module.globals if not effects.is_lanewise(each.op) and each.op != op.Store
    ]
    fixed = {operand for user in users for operand in user.operands}
    plain = [each for each in module.globals if effects.is_constant(each.op) and not each.decorations]
    firsts: dict[Instruction, Instruction] = {}
    for each in sorted(plain, key=lambda constant: constant not in fixed):
        firsts.setdefault(each.type, each)
    return [
        (each, firsts[each.type]) for each in plain if each not in fixed and each is not firsts[each.type]
    ]


def _lookups(module: Module) -> list[Instruction]:
    """The loads from a long array of an invocation's own. A driver takes long to compile such a table."""
    loads = [each for function in module.functions for each in _results(function) if each.op == op.Load]
    tables = {
        each: root_of(each.pointer).type for each in loads if types.is_scalar(types.scalar_of(each.type))
    }
    return [
        load
        for load, table in tables.items()
        if table.storage_class in _OWN_MEMORY
        and types.is_array(table.pointee)
        and types.part_count(table.pointee) > _SHORT_TABLE
        and _has_constants(module, load.type)
    ]


def _give_one_entry(module: Module, loads: Sequence[Instruction]) -> None:
    """An integer may hold several fields, and a zero in one would hide what is done with it."""
    numbers = [_FILLED_BYTES if types.scalar_of(each.type).op == op.TypeInt else 1 for each in loads]
    _swap(
        module,
        [(each, _constant(module, each.type, number)) for each, number in zip(loads, numbers, strict=True)],
    )


def _table_entries(module: Module) -> list[tuple[Instruction, int]]:
    """The places in constant arrays that hold something other than the first."""
    tables = [
        each for each in module.globals if each.op == op.ConstantComposite and types.is_array(each.type)
    ]
    return [
        (table, index)
        for table in tables
        for index, entry in enumerate(table.operands)
        if entry is not table.operands[0]
    ]


def _repeat_first_entry(module: Module, places: Sequence[tuple[Instruction, int]]) -> None:
    for table, index in places:
        table.operands[index] = table.operands[0]


def _sparing_loops(reduction: Reduction) -> Reduction:
    """Leaves alone what counts the turns of a loop. An endless one costs a timeout, or stalls a GPU."""

    def sites(module: Module) -> list[object]:
        bounds = [bound for function in module.functions for bound in loop_bounds(function)]
        steering = set(Dataflow(module.functions).behind(bounds))
        return [site for site in reduction.sites(module) if not _steers(site, steering)]

    return Reduction(reduction.name, sites, reduction.apply)


def _steers(site: Instruction | tuple[Instruction, Instruction], steering: set[Instruction]) -> bool:
    instruction = site[0] if isinstance(site, tuple) else site
    return (root_of(instruction.pointer) if instruction.op == op.Store else instruction) in steering


_DROP = Reduction("instructions go", _unused, _drop)
_REPLACE = (
    Reduction("values are reused", partial(_swaps, _by_first_of_type), _swap),
    Reduction("steps are skipped", partial(_swaps, partial(_by_ancestors, 0)), _swap),
    _to_constants(1),
    Reduction("other steps are skipped", partial(_swaps, partial(_by_ancestors, 1)), _swap),
    _to_constants(0),
    Reduction("constants are shared", _shared_constants, _swap),
)

DROP_INSTRUCTIONS = _sparing_loops(_DROP)
REPLACE_VALUES = tuple(map(_sparing_loops, _REPLACE))
DROP_TABLES = Reduction("tables go", _lookups, _give_one_entry)
LEVEL_TABLES = Reduction("tables repeat one entry", _table_entries, _repeat_first_entry)
EVEN_IN_LOOPS = (_DROP, *_REPLACE)
