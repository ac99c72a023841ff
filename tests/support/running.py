"""Running shaders in tests. One worker per API stays alive for the whole test run.

Compute shaders follow tests/cases/README.md: a storage buffer of words at set 0, binding 0.
"""

import atexit
import functools
import struct
from dataclasses import replace

import numpy as np

from spirvkit._internal.analysis.descriptors import slot_of
from spirvkit._internal.device.driver import Driver
from spirvkit._internal.device.formats import DEPTH, FORMATS
from spirvkit._internal.device.job import Binding, Dispatch, Image, Job, Resource, Sampler
from spirvkit._internal.spec import op
from spirvkit._internal.verify.inputs.bindings import plan_bindings
from spirvkit._internal.verify.inputs.given import Stated
from spirvkit._internal.verify.inputs.scenario import specialize
from spirvkit._internal.verify.inputs.specialization import specializations
from spirvkit._internal.verify.instrument.runnable import Entry, Runnable
from spirvkit._internal.verify.verifier import Verifier

_TIMEOUT = 120  # Test machines may be very busy.
_PRINTF_HEADER = "DebugPrintf:\n"
_LAYER_SETTINGS = {
    "VK_LAYER_PRINTF_ENABLE": "1",
    "VK_LAYER_PRINTF_VERBOSE": "0",
    "VK_LAYER_PRINTF_BUFFER_SIZE": "65536",
    "VK_LAYER_ENABLE_MESSAGE_LIMIT": "0",
}


@functools.cache
def _driver(api, validate):
    driver = Driver(api, validate=validate, timeout=_TIMEOUT, environment=_LAYER_SETTINGS)
    atexit.register(driver.close)
    return driver


@functools.cache
def verifier():
    shared = Verifier(timeout=_TIMEOUT)
    atexit.register(shared.close)
    return shared


def verdict(before, after, **options):
    return verifier().verify(before, after, **options)


def assert_same(before, after, excuses=(), **options):
    """`excuses` are words of the notes or codes that the verdict may rely on. Each must be needed."""
    result = verdict(before, after, **options)
    assert result.verdict == "same", "\n".join([str(result), *result.notes])
    relied_on = [
        each for each in (*result.notes, *result.accepted) if not each.startswith("bindings collide")
    ]
    unasked = [each for each in relied_on if not any(words in each for words in excuses)]
    assert not unasked, f"the verdict needs excuses: {unasked}"
    needless = [words for words in excuses if not any(words in each for each in relied_on)]
    assert not needless, f"the verdict does not need these excuses: {needless}"
    return result


def run_job(job, api="vulkan"):
    return _driver(api, False).run(_laid_out(job) if api == "webgpu" else job)


def run_compute(spirv, words=(), **options):
    """The words at set 0, binding 0 after one dispatch. See `_run` for the options."""
    data = _run(spirv, words, **options).resources[0, 0, 0]
    return list(struct.unpack(f"{len(data) // 4}I", data))


def run_buffers(spirv, words=(), **options):
    """The bytes of everything writable, by set and binding."""
    resources = _run(spirv, words, **options).resources
    return {(group, binding): data for (group, binding, element), data in resources.items() if element == 0}


def layer_messages(spirv, words=(), **options):
    """All that the Vulkan validation layer says during one dispatch."""
    return _run(spirv, words, validate=True, **options).messages


def printf_messages(spirv, words=(), **options):
    messages = layer_messages(spirv, words, **options)
    return [each.partition(_PRINTF_HEADER)[2] for each in messages if _PRINTF_HEADER in each]


def _run(
    spirv,
    words,
    *,
    entry="main",
    length=16,
    buffers=None,
    push=b"",
    texel=0.5,
    spec=None,
    groups=(1, 1, 1),
    api="vulkan",
    validate=False,
    wgsl=None,
):
    """`words` are padded with zeros to `length`. `buffers` gives the bytes of others, by binding or by
    (set, binding); the rest hold zeros. Every texture has one texel with `texel` in each channel, and
    `texel` may be a dict by binding likewise. A depth comparison passes if the reference is less.
    `wgsl` runs in place of the module, with the same bindings.
    """
    runnable = Runnable(spirv)
    shader = Entry(runnable, [each.name for each in runnable.reflection.entry_points].index(entry))
    info = shader.info
    padded = [word % 2**32 for word in words] + [0] * (length - len(words))
    contents = {(0, 0): struct.pack(f"{len(padded)}I", *padded)} | _by_slot(buffers or {})
    texels = _by_slot(texel) if isinstance(texel, dict) else {}
    bindings = {(0, 0): Binding(0, 0, "storage-buffer", (Resource(contents[0, 0]),), "read-write")}
    depth = dict.fromkeys(_depth_textures(runnable.module), DEPTH) if api == "webgpu" else {}
    for plan in plan_bindings(info.descriptors, shader.usage, length, Stated(depth)):
        resource = _resource(plan, contents, texels[plan.slot] if texels and plan.image else texel)
        bindings[plan.slot] = Binding(*plan.slot, plan.kind, (resource,) * plan.count, plan.access)
    given = specializations(runnable.reflection.spec_constants, spec or {})
    job = Job(
        specialize((shader.shader(wgsl and wgsl.encode()),), given),
        tuple(bindings.values()),
        Dispatch(groups),
        push,
    )
    return _driver(api, validate).run(_laid_out(job) if api == "webgpu" else job)


def _laid_out(job):
    return replace(job, bindings=tuple(replace(each, layout=_layout(each)) for each in job.bindings))


def _layout(binding):
    """The member of a GPUBindGroupLayoutEntry that suits what is bound."""
    (resource,) = binding.resources
    image = resource.image
    if binding.kind == "uniform-buffer":
        return {"buffer": {"type": "uniform"}}
    if binding.kind == "storage-buffer":
        return {"buffer": {"type": "read-only-storage" if binding.access == "read" else "storage"}}
    if binding.kind == "sampler":
        return {"sampler": {"type": "comparison" if resource.sampler.compare else "filtering"}}
    texel_format, view = FORMATS[image.format], {"view_dimension": image.view}
    if binding.kind == "storage-image":
        access = binding.access if binding.access == "read-write" else f"{binding.access}-only"
        return {"storage_texture": {"access": access, "format": texel_format.webgpu, **view}}
    numeric = texel_format.numeric if texel_format.numeric.endswith("int") else "float"
    return {"texture": {"sample_type": "depth" if image.format == DEPTH else numeric, **view}}


def _depth_textures(module):
    """WebGPU binds only depth formats to these."""
    for variable in module.variables():
        if variable.type.pointee.op == op.TypeImage:
            _dim, depth, *_ = variable.type.pointee.literals
            if depth == 1:
                yield slot_of(variable)


def _by_slot(values):
    return {key if isinstance(key, tuple) else (0, key): value for key, value in values.items()}


def _resource(plan, contents, texel):
    if plan.block:
        return Resource(contents.get(plan.slot, bytes(plan.block.size)))
    sampler = Sampler(plan.filter, compare=plan.compares) if plan.kind.endswith("sampler") else None
    if not plan.image:
        return Resource(sampler=sampler)
    texel_format = FORMATS[plan.format]
    if texel_format.numeric.endswith("norm"):
        texel = round(texel * np.iinfo(texel_format.dtype).max)
    layers = 6 if plan.image.view.startswith("cube") else 1
    data = np.full(layers * texel_format.channels, texel, texel_format.dtype).tobytes()
    return Resource(image=Image(plan.image.view, plan.format, (1, 1, layers), (data,)), sampler=sampler)
