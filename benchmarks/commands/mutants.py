"""How many single-instruction changes `verify` notices.

Each mutant is a comparable module's `spirv-opt -O` output, in which no dead code is left, with one arithmetic
or comparison instruction, picked at random, turned into another.
"""

import random
from collections import Counter

import spirvkit
from benchmarks.arguments import add_device, add_folder, modules_in
from benchmarks.modules import VERIFIED_STAGES, stages
from benchmarks.mutations import mutate
from benchmarks.peer import peer_output


def add_arguments(parser):
    add_folder(parser)
    add_device(parser)
    parser.add_argument("--stage", choices=sorted(VERIFIED_STAGES), nargs="+", default=VERIFIED_STAGES)
    parser.add_argument("--count", type=int, default=300, help="mutants in all")
    parser.add_argument("--each", type=int, default=1, help="the most mutants of one module")
    parser.add_argument("--seed", type=int, default=0)


def run(arguments):
    generator, verdicts = random.Random(arguments.seed), Counter()
    pairs = [
        (name, before, after)
        for name, before in modules_in(arguments)
        if stages(before) & set(arguments.stage) and (after := peer_output(before, "-O"))
    ]
    generator.shuffle(pairs)
    with spirvkit.Verifier(device=arguments.device) as verifier:
        print(verifier.device)
        for name, before, after in pairs:
            mutants = dict(filter(None, (mutate(after, generator) for _ in range(arguments.each))))
            if mutants and not (result := verifier.verify(before, after)):
                print(f"{name}, unchanged: {result}")
                continue
            for mutant, change in mutants.items():
                result = verifier.verify(before, mutant)
                verdicts[result.verdict] += 1
                if result.verdict != "different":
                    print(f"{name}: {change}: {result}, {result.coverage}", *result.notes, sep="\n    ")
            if verdicts.total() >= arguments.count:
                break
    for verdict, count in verdicts.most_common():
        print(f"{verdict}: {count} of {verdicts.total()} mutants ({count / verdicts.total():.1%})")
