"""How many outputs with status 0 spirv-val rejects, at each level and target.

    python benchmarks/legality.py FOLDER [--levels O,Os] [--targets none,vulkan1.1]

Needs spirv-val and spirv-opt on the path. A module counts if it is valid for some Vulkan device, or if
`spirv-opt --legalize-hlsl` makes it so. A refusal keeps the promise of status 0, so it is counted apart.
"""

import argparse
import functools
import subprocess
from pathlib import Path

import spirvkit
from spirvkit._internal.options import LEVELS
from spirvkit._internal.target import TARGETS
from tally import Tally, invalidity

NO_TARGET = "none"
# Each is tried only if those before it fail, so that an output is held to what its input met.
LAYOUT_RULES = ((), ("--uniform-buffer-standard-layout",), ("--scalar-block-layout",))
ENVIRONMENTS = ("vulkan1.1", "vulkan1.2", "vulkan1.3", "vulkan1.4")


@functools.lru_cache(maxsize=32)  # levels and targets often give the same bytes
def complaint(spirv, *flags):
    return invalidity(spirv, *flags)


def rules_met(spirv):
    """The strictest flags under which spirv-val accepts a module, or None."""
    if complaint(spirv, "--target-env", ENVIRONMENTS[-1], *LAYOUT_RULES[-1]) is not None:
        return None
    choices = [("--target-env", env, *layout) for layout in LAYOUT_RULES for env in ENVIRONMENTS]
    return next(flags for flags in choices if complaint(spirv, *flags) is None)


def rules_met_once_legalized(spirv):
    done = subprocess.run(
        ["spirv-opt", "--legalize-hlsl", "-", "-o", "-"], input=spirv, capture_output=True, check=False
    )
    return None if done.returncode else rules_met(done.stdout)


def judge(tally, name, spirv, own_rules, level, target):
    check = f"-{level} {target}"
    options = spirvkit.Options(level=level, target_env=None if target == NO_TARGET else target)
    try:
        data = spirvkit.optimize(spirv, options).data
    except spirvkit.UnsupportedError as error:
        tally.record(f"{check} not refused", name, error.diagnostics[0].message)
        return
    except spirvkit.Error as error:
        tally.record(f"{check} valid", name, str(error))
        return
    tally.record(f"{check} not refused", name, None)
    env = "vulkan1.1" if target == "webgpu" else target
    tally.record(
        f"{check} valid",
        name,
        complaint(data, *(own_rules if target == NO_TARGET else ("--target-env", env))),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--levels", default=",".join(LEVELS))
    parser.add_argument("--targets", default=",".join([NO_TARGET, *TARGETS]))
    arguments = parser.parse_args()
    tally = Tally()
    for path in sorted(arguments.folder.rglob("*.spv")):
        spirv = path.read_bytes()
        rules = rules_met(spirv) or rules_met_once_legalized(spirv)
        for level in arguments.levels.split(",") if rules else []:
            for target in arguments.targets.split(","):
                judge(tally, path.relative_to(arguments.folder), spirv, rules, level, target)
    tally.show()


if __name__ == "__main__":
    main()
