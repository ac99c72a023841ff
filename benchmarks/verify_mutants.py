"""How many single-instruction changes `verify` notices.

    python benchmarks/verify_mutants.py FOLDER [--count 300] [--each 1] [--stage compute] [--seed 0]

Each mutant is a comparable module's `spirv-opt -O` output, in which no dead code is left, with one arithmetic
or comparison instruction, picked at random, turned into another. Each module gives at most --each mutants.
"""

import random
from array import array
from collections import Counter

from spirvkit._internal.spec import grammar, op
from spirvkit._internal.verify.verifier import Verifier
from verify_pairs import optimized_pairs, pair_options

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


def mutate(code, generator):
    """A mutant and what was changed, or None if there is nothing to change."""
    words, sites, position = array("I", code), [], grammar.HEADER_WORDS
    while position < len(words):
        length, opcode = divmod(words[position], 1 << 16)
        if opcode in MUTATIONS:
            sites.append((position, opcode))
        position += length
    if not sites:
        return None
    position, opcode = generator.choice(sites)
    words[position] += MUTATIONS[opcode] - opcode
    _, _, result_id = words[position : position + 3]
    return (
        words.tobytes(),
        f"%{result_id} {grammar.form(opcode).name} to {grammar.form(MUTATIONS[opcode]).name}",
    )


def main():
    parser = pair_options(__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--each", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    generator = random.Random(options.seed)
    pairs = [(name, before, after) for name, before, after, _ in optimized_pairs(options) if after]
    generator.shuffle(pairs)
    verdicts = Counter()
    with Verifier(device=options.device) as verifier:
        print(verifier.device)
        for name, before, after in pairs:
            mutants = dict(filter(None, (mutate(after, generator) for _ in range(options.each))))
            if mutants and not (result := verifier.verify(before, after)):
                print(f"{name}, unchanged: {result}", flush=True)
                continue
            for mutant, change in mutants.items():
                result = verifier.verify(before, mutant)
                verdicts[result.verdict] += 1
                if result.verdict != "different":
                    print(
                        f"{name}: {change}: {result}, {result.coverage}",
                        *result.notes,
                        sep="\n    ",
                        flush=True,
                    )
            if verdicts.total() >= options.count:
                break
    for verdict, count in verdicts.most_common():
        print(f"{verdict}: {count} of {verdicts.total()} mutants ({count / verdicts.total():.1%})")


if __name__ == "__main__":
    main()
