"""Remove every merge instruction from each Vulkan module of a folder, structurize it, and check the result.

    python benchmarks/structurize_set.py FOLDER [--level O0]

Needs spirv-val on the path, and a Vulkan driver.
"""

import argparse
import functools
from pathlib import Path

import spirvkit
from judging import judge
from spirvkit._internal.binary.reader import read
from spirvkit._internal.binary.writer import write
from tally import Tally


def without_merges(spirv, keep=lambda: False):
    """None if the module has no merge instruction."""
    module = read(spirv)
    headers = [block for function in module.functions for block in function.blocks if block.merge is not None]
    for header in headers:
        if not keep():
            header.clear_merge()
    return write(module) if headers else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--level", default="O0")
    arguments = parser.parse_args()
    options = spirvkit.Options(level=arguments.level)

    before = after = 0
    with spirvkit.Verifier() as verifier:
        tally = Tally()
        for path in sorted(arguments.folder.rglob("*.spv")):
            original = path.read_bytes()
            stripped = without_merges(original)
            rewrite = functools.partial(spirvkit.optimize, stripped, options)
            if stripped and (result := judge(tally, verifier, path.name, original, rewrite)):
                before += len(original)
                after += len(result)
    tally.show()
    print(f"{before:,} bytes as compiled, {after:,} structurized")


if __name__ == "__main__":
    main()
