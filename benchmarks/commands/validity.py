"""Whether spirv-val accepts every output, at each level and target. Fails if it does not.

A module counts if it is valid for some Vulkan device, or if `spirv-opt --legalize-hlsl` makes it so. A
refusal keeps the promise of status 0, so it is counted apart, by code.
"""

import itertools

import spirvkit
from benchmarks.arguments import add_folder, add_options, comma_list, modules_in, options_from
from benchmarks.peer import peer_output
from benchmarks.rules import invalidity, rules_met
from benchmarks.tally import Tally

NO_TARGET = "none"
TARGETS = [NO_TARGET, *[f"vulkan1.{minor}" for minor in range(5)], "vulkan1.1spv1.4", "webgpu"]


def rules_met_once_legalized(spirv):
    legalized = peer_output(spirv, "--legalize-hlsl")
    return legalized and rules_met(legalized)


def judge(tally, name, spirv, own_rules, options):
    """False for an output that is invalid, or for an error that is no refusal."""
    route = f"at -{options.level} for {options.target_env or 'no target'}"
    try:
        data = spirvkit.optimize(spirv, options).data
    except spirvkit.UnsupportedError as error:
        tally.record_refusal(f"written {route}", name, error)
        return True
    except spirvkit.Error as error:
        fault = str(error)
    else:
        tally.record(f"written {route}", name, None)
        rules = {None: own_rules, "webgpu": ["vulkan1.1"]}.get(options.target_env, [options.target_env])
        fault = invalidity(data, *rules)
    tally.record(f"valid {route}", name, fault)
    return fault is None


def add_arguments(parser):
    add_folder(parser)
    add_options(parser)
    parser.add_argument("--levels", type=comma_list, default="O,Os,O0", help="default: %(default)s")
    parser.add_argument("--targets", type=comma_list, default=",".join(TARGETS), help="default: %(default)s")


def run(arguments):
    routes = [
        options_from(arguments, level=level, target_env=None if target == NO_TARGET else target)
        for level, target in itertools.product(arguments.levels, arguments.targets)
    ]
    tally, faults = Tally(), 0
    for name, spirv in modules_in(arguments):
        if rules := rules_met(spirv) or rules_met_once_legalized(spirv):
            faults += sum(not judge(tally, name, spirv, rules, options) for options in routes)
    tally.show()
    print(f"{faults} faults")
    return int(faults > 0)
