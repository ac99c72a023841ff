"""Take each module apart and let spirvkit put it together; then validate it, and run it beside the original.

merges  remove every merge instruction, and structurize
halves  cut in two at a function, and link
"""

import spirvkit
from benchmarks.arguments import add_folder, modules_in
from benchmarks.rules import invalidity, rules_met
from benchmarks.tally import Tally
from testkit.link_inputs import halves
from testkit.merges import without_merges


def structurized(spirv, number):
    stripped = without_merges(spirv)
    return stripped and spirvkit.optimize(stripped, spirvkit.Options(level="O0")).data


def relinked(spirv, number):
    parts = halves(spirv, import_resources=number % 2 == 0)
    return parts and spirvkit.link(parts).data


# Each gives None for a module that cannot be taken apart so.
TRIPS = {"merges": structurized, "halves": relinked}


def add_arguments(parser):
    add_folder(parser)
    parser.add_argument("--through", choices=TRIPS, required=True)


def run(arguments):
    tally, before, after = Tally(), 0, 0
    with spirvkit.Verifier() as verifier:
        for number, (name, original) in enumerate(modules_in(arguments)):
            try:
                result = (rules := rules_met(original)) and TRIPS[arguments.through](original, number)
            except spirvkit.Error as error:
                tally.record_refusal("valid", name, error)
                continue
            if result is None:
                continue
            tally.record("valid", name, fault := invalidity(result, *rules))
            if fault is None:
                tally.record_comparison(name, verifier.verify(original, result))
                before, after = before + len(original), after + len(result)
    tally.show()
    print(f"{before:,} bytes as compiled, {after:,} afterwards")
