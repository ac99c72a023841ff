"""How many modules give WGSL that naga accepts and from which Dawn makes a pipeline.

    python benchmarks/wgsl_reach.py FOLDER [--port] [--verify] [--level O0]

Without --port it takes the portable modules, with `--storage-format rgba8` and no optional feature. With it,
it takes every vertex, fragment and compute module that has neither cooperative matrices nor buffer
addresses, and the flags of PORTING. Dawn gets the report's features, limits and layouts.
"""

import argparse
import re
from pathlib import Path

import spirvkit
from spirvkit._internal.binary.reader import read
from spirvkit._internal.options import LEVELS
from spirvkit._internal.spec import grammar
from tally import Tally, vulkan_modules
from webgpu_oracles import Dawn, Oracle
from webgpu_reach import is_portable

FEATURES = ("shader-f16", "subgroups", "clip-distances", "dual-source-blending", "primitive-index")
PORTING = {"features": FEATURES, "fit_limits": True, "array_size": 4}


def counts_for_porting(spirv):
    module = read(spirv)
    names = " ".join(grammar.label("Capability", each) for each in module.capabilities)
    stages = {each.stage for each in spirvkit.reflect(spirv).entry_points}
    return stages <= {"vertex", "fragment", "compute"} and not re.search(
        "CooperativeMatrix|PhysicalStorage", names
    )


def dawn_refusal(dawn, text, setup):
    asked = {"features": setup["requiredFeatures"], "limits": setup["requiredLimits"]}
    return dawn.refusal(
        text, layouts=setup["bindGroupLayouts"], immediate_size=setup["immediateSize"], **asked
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--level", choices=LEVELS, default="O")
    parser.add_argument("--port", action="store_true")
    parser.add_argument("--verify", action="store_true", help="run the original on Vulkan, the text on wgpu")
    parser.add_argument("--search-time", type=float, default=2.0)
    arguments = parser.parse_args()
    flags = PORTING if arguments.port else {}
    options = spirvkit.Options(level=arguments.level, emit="wgsl", storage_format="rgba8", **flags)
    naga_features = [each.replace("subgroups", "subgroup") for each in options.features]
    tally = Tally()
    with Dawn() as dawn, Oracle("naga", naga_features) as naga, spirvkit.Verifier() as verifier:
        for name, spirv in vulkan_modules(arguments.folder):
            if not (counts_for_porting if arguments.port else is_portable)(spirv):
                continue
            try:
                data, report = spirvkit.optimize(spirv, options)
            except spirvkit.Error as error:
                tally.record("written", name, "; ".join(each.message for each in error.diagnostics))
                continue
            tally.record("written", name, None)
            tally.record("Dawn", name, dawn_refusal(dawn, data.decode(), report.webgpu))
            tally.record("naga", name, naga.refusal(data.decode().replace("enable subgroups;", "")))
            if arguments.verify:
                result = verifier.verify(spirv, data, report=report, search_time=arguments.search_time)
                tally.record(
                    "comparable", name, result.reason if result.verdict == "not comparable" else None
                )
                if result.verdict != "not comparable":
                    codes = sorted({each.code for each in report.diagnostics})
                    tally.record("same", name, None if result else f"warnings {codes}: {result.reason}")
    tally.show()


if __name__ == "__main__":
    main()
