"""How many modules reach WebGPU: WGSL that naga accepts, and from which Dawn makes a pipeline.

It takes the portable modules, with `--storage-format rgba8` and no optional feature. Dawn gets the report's
features, limits and layouts. Refusals and warnings are listed by code, and other failures by cause.
"""

from collections import Counter
from contextlib import ExitStack

import spirvkit
from benchmarks.arguments import add_folder, add_options, modules_in, options_from
from benchmarks.modules import (
    FITTING,
    PORTABLE,
    PORTING,
    counts_for_porting,
    is_portable,
    stage_pairs,
    stages,
)
from benchmarks.rules import invalidity, is_for_vulkan
from benchmarks.tally import NAMES_SHOWN, Tally
from testkit.dawn import Dawn
from testkit.front_ends import FRONT_ENDS, Oracle
from testkit.render_pipelines import creation_failure

BARE_SUBGROUP = 32


def wgsl_checks(stack, options, is_bare):
    """By name, functions that give a result's failure or None."""
    dawn = stack.enter_context(Dawn())

    def dawn_refusal(result):
        if is_bare:
            return dawn.refusal(result.data.decode(), layouts=result.report.webgpu["bindGroupLayouts"])
        return dawn.refusal_as_reported(result.data.decode(), result.report)

    # naga has subgroups under another name, and without the directive.
    naga = stack.enter_context(
        Oracle("naga", [it.replace("subgroups", "subgroup") for it in options.features])
    )
    return {
        "accepted by naga": lambda result: naga.refusal(
            result.data.decode().replace("enable subgroups;", "")
        ),
        "a pipeline in Dawn": dawn_refusal,
    }


def spirv_checks(stack):
    checks = {"valid": lambda result: invalidity(result.data, "vulkan1.1")}
    for name in FRONT_ENDS:
        oracle = stack.enter_context(Oracle(name))
        checks[f"accepted by {name}"] = lambda result, oracle=oracle: oracle.refusal(result.data)
    return checks


def record_render_pipelines(tally, modules, options):
    for pair in stage_pairs(modules):
        try:
            results = spirvkit.optimize_pipeline([modules[each] for each in pair], options)
        except spirvkit.Error as error:
            tally.record_refusal("a render pipeline in wgpu", pair[0], error)
        else:
            tally.record("a render pipeline in wgpu", pair[0], creation_failure(*results))


def add_arguments(parser):
    add_folder(parser)
    add_options(parser)
    parser.add_argument("--level", default="O")
    parser.add_argument(
        "--port",
        action="store_true",
        help="take each module of WebGPU's stages without cooperative matrices, "
        "and add five features, --fit-limits and --array-size 4",
    )
    parser.add_argument(
        "--bare",
        action="store_true",
        help="as --port, but for a device with no optional feature and the default limits; "
        f"subgroups have {BARE_SUBGROUP} lanes in compute shaders, and else one",
    )
    parser.add_argument("--all", action="store_true", help="take every valid module")
    parser.add_argument(
        "--spirv",
        action="store_true",
        help="write SPIR-V for naga and Tint, and make a pipeline of each pair",
    )
    parser.add_argument(
        "--verify", action="store_true", help="run the original on Vulkan, the result on wgpu"
    )
    parser.add_argument("--search-time", type=float, default=2.0, metavar="SECONDS")
    parser.add_argument(
        "--names", action="store_true", help=f"name all that fail, not {NAMES_SHOWN} of each cause"
    )


def run(arguments):
    output = {"target_env": "webgpu"} if arguments.spirv else {"emit": "wgsl"}
    keywords, counts = (PORTING, counts_for_porting) if arguments.port else (PORTABLE, is_portable)
    if arguments.bare:
        keywords, counts = FITTING | {"subgroup_size": BARE_SUBGROUP}, counts_for_porting
    options = options_from(arguments, level=arguments.level, **output, **keywords)
    modules = {
        name: spirv
        for name, spirv in modules_in(arguments)
        if is_for_vulkan(spirv) and (arguments.all or counts(spirv))
    }
    tally, warnings = Tally(), Counter()
    with ExitStack() as stack:
        checks = spirv_checks(stack) if arguments.spirv else wgsl_checks(stack, options, arguments.bare)
        verifier = stack.enter_context(spirvkit.Verifier()) if arguments.verify else None
        for name, spirv in modules.items():
            is_alone = arguments.bare and stages(spirv) != {"compute"}
            try:
                result = spirvkit.optimize(spirv, options.replace(subgroup_size=1) if is_alone else options)
            except spirvkit.Error as error:
                tally.record_refusal("written", name, error)
                continue
            tally.record("written", name, None)
            codes = sorted({each.code for each in result.report.diagnostics})
            warnings.update(codes)
            for check, failure_of in checks.items():
                tally.record(check, name, failure_of(result))
            if verifier is not None:
                verdict = verifier.verify(
                    spirv, result.data, report=result.report, search_time=arguments.search_time
                )
                tally.record_comparison(name, verdict, remark=f"warnings {codes}: ")
    if arguments.spirv:
        record_render_pipelines(tally, modules, options)
    for code, count in sorted(warnings.items()):
        print(f"warned, {count}: [{code}]")
    tally.show(None if arguments.names else NAMES_SHOWN)
