"""Whether a folder's pipelines with geometry, tessellation or mesh shaders draw in Dawn as on Vulkan.

Each such shader gets partners whose inputs and outputs fit, from its folder or the one above.
`verify` compares the pipeline through wgpu. Then its fullest rounds become one scene, which is drawn on
Vulkan, and in Dawn with the host library.
"""

import math
import tempfile
from pathlib import Path

import numpy as np

import spirvkit
from benchmarks.arguments import add_folder, add_options, modules_in, options_from
from benchmarks.tally import Tally
from spirvkit._internal.device.driver import Driver
from spirvkit._internal.device.formats import LANES
from spirvkit._internal.verify.compare.planned import Pictures, Planned, covered, whole_pipeline
from spirvkit._internal.verify.inputs.bindings import COMBINABLE
from testkit.host import ThrownError
from testkit.scenes import description as scenes
from testkit.scenes.drawing import in_dawn, on_vulkan

SUFFIXES = {
    "vertex": "vert",
    "tessellation-control": "tesc",
    "tessellation-evaluation": "tese",
    "geometry": "geom",
    "task": "task",
    "mesh": "mesh",
    "fragment": "frag",
}
# The stages before each that ends a pipeline, the nearest first.
EARLIER = {
    "geometry": ["vertex"],
    "tessellation-evaluation": ["tessellation-control", "vertex"],
    "mesh": ["task"],
}
SIZE, DRAWS = (512, 512), 4
LEAST_PIXELS, ALLOWED_SHARE = 200, 0.005  # of the pixels that either side draws


def add_arguments(parser):
    add_folder(parser)
    add_options(parser)


def run(arguments):
    modules, tally = dict(modules_in(arguments)), Tally()
    options = options_from(arguments, emit="wgsl", for_host=True)
    with spirvkit.Verifier() as verifier, Driver(environment={"GALLIVM_PERF": ""}) as vulkan:
        for name, stages in pipelines_among(modules):
            sources = [modules[each] for each in stages]
            try:
                results = spirvkit.optimize_pipeline(sources, options)
            except spirvkit.Error as error:
                tally.record("written", name, error.diagnostics[0].message)
                continue
            tally.record("written", name, None)
            data, reports = zip(*results, strict=True)
            tally.record_comparison(
                name, verifier.verify_picture(sources, data, reports=reports), "in verify "
            )
            try:
                scene = scene_of(sources, reports, vulkan)
                failure = difference_in_dawn(scene, results)
            except (spirvkit.Error, ThrownError, AssertionError) as error:
                failure = str(error)
            tally.record("the same in Dawn", name, failure)
    tally.show(names_shown=None)


def pipelines_among(modules):
    """The path of the shader that ends each, and the paths of all."""
    entries = {}
    for path, code in modules.items():
        try:
            (entries[path],) = spirvkit.reflect(code).entry_points
        except (spirvkit.Error, ValueError):
            continue

    def partner(path, stage, fits):
        def rank(other):
            passed = len(varyings(entries[other].inputs if stage == "fragment" else entries[other].outputs))
            return other.parent != path.parent, stem(other) != stem(path), stem(other) != "base", -passed

        others = [x for x, entry in entries.items() if x.parent in path.parents[:2] and entry.stage == stage]
        return min([each for each in others if fits(each)], key=rank, default=None)

    def feeds(earlier, later):
        return varyings(entries[later].inputs) <= varyings(entries[earlier].outputs)

    for path in [each for each, entry in entries.items() if entry.stage in EARLIER]:
        chain = [path]
        for stage in EARLIER[entries[path].stage]:
            chain[:0] = filter(None, [partner(path, stage, lambda each, later=chain[0]: feeds(each, later))])
        if varyings(entries[path].outputs) or entries[path].stage == "mesh":
            chain += filter(
                None, [partner(path, "fragment", lambda each, earlier=path: feeds(earlier, each))]
            )
        yield path, chain


def stem(path):
    return path.name.partition(".")[0]


def varyings(variables):
    return {each.location for each in variables} - {None}


def scene_of(sources, reports, vulkan):
    pictures = Pictures(whole_pipeline(sources), Planned([], reports), 0, {}, vulkan.run)
    fullest = sorted(pictures.drawn(), key=lambda each: -covered(each[2]).sum())
    jobs = [job for _, job, _ in fullest[:DRAWS]]
    assert jobs, "no generated data shows anything"
    draw, raster = jobs[0].work, jobs[0].work.raster
    stages = {SUFFIXES[each.stage]: each.code for each in jobs[0].shaders}
    shape, _, adjacency = raster.topology.partition("-")
    pipeline = scenes.Pipeline(
        "drawn",
        stages,
        (LANES,) * max([each.location + 1 for each in draw.attributes], default=0),
        "-".join(filter(None, [shape, "list", adjacency])),
        patch_size=raster.patch_size or None,
        viewports=len(raster.viewports()),
    )
    layers = raster.layers if raster.layers > 1 else None
    color = scenes.Image(SIZE, layers=layers) if "frag" in stages else None
    calls = [call_for(pipeline, each) for each in jobs]
    return scenes.Scene([scenes.Render(calls, color, scenes.Image(SIZE, "depth32float", layers=layers))])


def call_for(pipeline, job):
    draw, sets = job.work, [{} for _ in range(job.set_count())]
    for each in job.bindings:
        sets[each.set][each.binding] = resource_for(each)
    sets = [scenes.DescriptorSet([each.get(n) for n in range(max(each) + 1)]) for each in sets]
    if draw.groups:
        return scenes.Call(pipeline, "drawMeshTasks", draw.groups, sets, job.push_constants or None)
    words = np.zeros((draw.vertices, len(pipeline.attributes), LANES), "u4")
    given = np.frombuffer(draw.vertex_data, "u4").reshape(draw.vertices, len(draw.attributes), LANES)
    words[:, [each.location for each in draw.attributes]] = given
    vertices = scenes.Buffer(words.tobytes()) if words.size else None
    counts = (draw.vertices, draw.instances, 0, 0)
    return scenes.Call(pipeline, "draw", counts, sets, job.push_constants or None, vertices)


def resource_for(binding):
    resource, *others = binding.resources
    if resource.buffer is not None and not others:
        return scenes.Buffer(resource.buffer + bytes(16), binding.kind == "uniform-buffer")
    sampler = scenes.Sampler(address="repeat")
    if binding.kind == "sampler" and not others:
        return sampler
    is_plain = binding.kind in COMBINABLE and resource.image.view in ("2d", "2d-array")
    assert is_plain and not others, f"scenes have no such {binding.kind}"
    *size, layers = resource.image.size
    texels = np.random.default_rng(binding.binding).bytes(4 * math.prod(resource.image.size))
    image = scenes.Image(tuple(size), texels=texels, layers=layers if layers > 1 else None)
    return scenes.Sampled(image, sampler) if resource.sampler else image


def difference_in_dawn(scene, results):
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder, "shaders.mjs")
        module.write_bytes(spirvkit.host_module({"drawn": results}).code)
        ours, theirs = (
            in_dawn(scene, module),
            on_vulkan(scene, validates=False),
        )  # Some originals fail spirv-val.
    blank = [0, 0, 0, 255]
    if scene.picture.format == "depth32float":
        ours, theirs, blank = ours.view("f4") * 255, theirs.view("f4") * 255, 255
    drawn = ((ours != blank) | (theirs != blank)).any(axis=2).sum()
    wrong = (abs(ours.astype(float) - theirs).max(axis=2) > 2).sum()
    if drawn < LEAST_PIXELS:
        return "the picture is nearly blank"
    return f"{wrong} of {drawn} pixels differ" if wrong > ALLOWED_SHARE * drawn else None
