"""Whether each module comes out valid for each version of Vulkan, or else why it is refused.

    python benchmarks/vulkan_reach.py FOLDER

Needs spirv-val on the path. The device is taken to have no optional block layout.
"""

import sys
from pathlib import Path

import spirvkit
from spirvkit._internal.target import TARGETS
from tally import Tally, invalidity, vulkan_modules


def main(folder):
    tally = Tally()
    for name, spirv in vulkan_modules(folder):
        for target in [each for each in TARGETS if each != "webgpu"]:
            try:
                data = spirvkit.optimize(spirv, spirvkit.Options(target_env=target)).data
            except spirvkit.UnsupportedError as error:
                tally.record(f"{target} lowered", name, str(error))
                continue
            tally.record(f"{target} lowered", name, None)
            tally.record(f"{target} spirv-val", name, invalidity(data, "--target-env", target))
    tally.show()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
