"""How many portable modules naga and Tint accept once lowered for WebGPU, and whether they still do the same.

    python benchmarks/webgpu_reach.py FOLDER [--level O0] [--verify] [--pipelines] [--all]

Modules are lowered with `--storage-format rgba8` and no optional feature. Every failure is listed by cause.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path

from spirvkit import optimize_pipeline
from spirvkit._internal import pipeline
from spirvkit._internal.binary.reader import read
from spirvkit._internal.errors import UnsupportedError
from spirvkit._internal.options import LEVELS, Options
from spirvkit._internal.reflection.describe import reflect
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.verify.verifier import Verifier
from tally import Tally, invalidity, vulkan_modules
from webgpu_oracles import FRONT_ENDS, Oracle
from webgpu_pipelines import creation_failure

PORTABLE_CAPABILITIES = {
    *("Matrix", "Shader", "ImageQuery", "DerivativeControl", "SampleRateShading", "Sampled1D", "Image1D"),
    *("SampledCubeArray", "ImageCubeArray", "StorageImageExtendedFormats", "ImageGatherExtended"),
    *("StorageImageReadWithoutFormat", "StorageImageWriteWithoutFormat"),
    *("UniformBufferArrayDynamicIndexing", "SampledImageArrayDynamicIndexing"),
    *("StorageBufferArrayDynamicIndexing", "StorageImageArrayDynamicIndexing"),
    *("VulkanMemoryModel", "VulkanMemoryModelDeviceScope", "DemoteToHelperInvocation", "DrawParameters"),
    *("ShaderNonUniform", "SampledImageArrayNonUniformIndexing"),
}


def is_portable(spirv):
    """With only the stages and capabilities that WebGPU could be expected to serve."""
    module = read(spirv)
    described = reflect(module)
    return (
        {grammar.label("Capability", each) for each in module.capabilities} <= PORTABLE_CAPABILITIES
        and len(described.entry_points) > 0
        and all(each.stage in ("vertex", "fragment", "compute") for each in described.entry_points)
        and all(each.count is not None for each in described.descriptors)
        and not any(
            each.op == op.ImageTexelPointer for body in module.functions for each in body.instructions()
        )
    )


def modules_in(folder, everything):
    return ((name, spirv) for name, spirv in vulkan_modules(folder) if everything or is_portable(spirv))


def pairs_among(results):
    """Files such as sky.vert.spv and sky.frag.spv."""
    for name in results:
        partner = name.with_name(name.name.replace(".vert.", ".frag."))
        if partner != name and partner in results:
            yield name, partner


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--level", choices=LEVELS, default="O")
    parser.add_argument(
        "--verify", action="store_true", help="run the original on Vulkan, the result on wgpu"
    )
    parser.add_argument("--pipelines", action="store_true", help="create a render pipeline from each pair")
    parser.add_argument("--all", action="store_true", help="also take the modules that are not portable")
    arguments = parser.parse_args()
    options = Options(level=arguments.level, target_env="webgpu", storage_format="rgba8")
    tally, results = Tally(), {}
    with ExitStack() as stack:
        oracles = {each: stack.enter_context(Oracle(each)) for each in FRONT_ENDS}
        verifier = stack.enter_context(Verifier())
        for name, spirv in modules_in(arguments.folder, arguments.all):
            results[name] = None
            try:
                data, report = results[name] = pipeline.optimize(spirv, options)
            except UnsupportedError as error:
                tally.record("lowered", name, str(error).partition("WebGPU has ")[2] or str(error))
                continue
            tally.record("lowered", name, None)
            tally.record("spirv-val", name, invalidity(data, "--target-env", "vulkan1.1"))
            for front_end, oracle in oracles.items():
                tally.record(front_end, name, oracle.refusal(data))
            if arguments.verify:
                result = verifier.verify(spirv, data, report=report)
                is_comparable = result.verdict != "not comparable"
                tally.record("comparable", name, None if is_comparable else result.reason)
                if is_comparable:
                    tally.record(
                        "same", name, None if result else f"{result.reason}; warnings: {report.warnings}"
                    )
    tally.show()

    if arguments.pipelines:
        tally = Tally()
        for vertex, fragment in pairs_among(results):
            stages = [results[vertex], results[fragment]]
            failure = (
                "a stage was refused"
                if None in stages
                else creation_failure(
                    *optimize_pipeline(
                        [(arguments.folder / each).read_bytes() for each in (vertex, fragment)], options
                    )
                )
            )
            tally.record("render pipelines", vertex, failure)
        tally.show()


if __name__ == "__main__":
    main()
