"""Small wrong changes to a module: one arithmetic or comparison instruction turns into another."""

from array import array

from benchmarks.modules import instructions
from spirvkit.passes import op

OPPOSITES = [
    (op.FAdd, op.FSub),
    (op.FMul, op.FDiv),
    (op.IAdd, op.ISub),
    (op.ShiftLeftLogical, op.ShiftRightLogical),
    (op.BitwiseAnd, op.BitwiseOr),
    (op.IEqual, op.INotEqual),
    (op.ULessThan, op.UGreaterThanEqual),
    (op.UGreaterThan, op.ULessThanEqual),
    (op.SLessThan, op.SGreaterThanEqual),
    (op.SGreaterThan, op.SLessThanEqual),
    (op.FOrdEqual, op.FUnordNotEqual),
    (op.FOrdLessThan, op.FOrdGreaterThanEqual),
    (op.FOrdGreaterThan, op.FOrdLessThanEqual),
]
MUTATIONS = {
    **dict(OPPOSITES),
    **{second: first for first, second in OPPOSITES},
    **dict.fromkeys((op.IMul, op.UDiv, op.SDiv, op.UMod, op.SMod, op.SRem), op.IAdd),
    **dict.fromkeys((op.FMod, op.FRem), op.FAdd),
    **dict.fromkeys((op.FNegate, op.SNegate), op.CopyObject),
    op.FOrdNotEqual: op.FOrdEqual,
}


def mutate(spirv, generator):
    """A mutant and what was changed, or None if there is nothing to change."""
    sites = [each for each in instructions(spirv) if each[1] in MUTATIONS]
    if not sites:
        return None
    position, opcode, (_, result_id, *_) = generator.choice(sites)
    words = array("I", spirv)
    words[position] += MUTATIONS[opcode] - opcode
    return words.tobytes(), f"%{result_id} {name_of(opcode)} to {name_of(MUTATIONS[opcode])}"


def name_of(opcode):
    return next(name for name, value in vars(op).items() if value == opcode)
