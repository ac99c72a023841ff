"""What the user asks of a run. Each field is a keyword, a command-line flag and a key of manifests."""

import os
from collections.abc import Callable, Collection, Sequence
from functools import partial

from spirvkit._internal.base.conforming import suggestion
from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import Any, Final
from spirvkit._internal.config import target, webgpu
from spirvkit._internal.config.fields import Binding as Binding
from spirvkit._internal.config.fields import Field, Many, Record, Table

LEVELS: Final = ("O", "Os", "O0")
OUTPUT_SUFFIXES: Final = {
    "spirv": ".spv",
    "wgsl": ".wgsl",
    "c": ".h",
    "assembly": ".spvasm",
}  # for each value of `emit`
ABORT_STRATEGIES: Final = (
    "return",
    "unreachable",
    "buffer",
    "debug-printf",
    "debug-printf+inputs",
    "debug-printf+backtrace",
    "debug-printf+inputs+backtrace",
    "debug-printf+backtrace+inputs",
)
EMULATED: Final = ("int8", "int16", "int64", "float16", "dot-product")  # what a Vulkan device may lack

OwnPass = Callable[..., bool | None]  # given a module and a context; False if it changed nothing
# Text is read as a literal of the constant's own type: "true", "-3", "0x10", "1.5", "bytes:0000803f".
SpecValue = bool | int | float | str

# The groups of `--help`.
OPTIMIZATION: Final = "optimization"
TARGET: Final = "target"
WEBGPU: Final = "WebGPU"  # which no other target takes
ABORTS: Final = "bounds and aborts"
PIPELINES: Final = "pipelines and bindings"
CHECKING: Final = "checking and reporting"

_option: Callable[..., Any] = Field  # so that it passes for the default of any type


def format_named_by(path: str) -> str | None:
    """The value of `emit` that a file's suffix stands for."""
    suffix = os.path.splitext(path)[1].lower()
    return {each: name for name, each in OUTPUT_SUFFIXES.items()}.get(".h" if suffix == ".hpp" else suffix)


def _one_of(what: str, choices: Collection[object], *item: object) -> None:
    if item[-1] not in choices:
        raise UsageError(f"unknown {what} {item[-1]!r}; choose from {', '.join(map(str, choices))}")


def _at_least(what: str, least: int, *item: Any) -> None:
    if item[-1] < least:
        raise UsageError(f"{what} must be at least {least}, not {item[-1]}")


def _check_words(*numbers: int) -> None:
    if not all(0 <= each < 1 << 32 for each in numbers):
        raise UsageError(f"a set or an id is a number from 0 to 2**32 - 1, not {max(numbers, key=abs)}")


def _check_frozen(ids: bool | Sequence[int]) -> None:
    if not isinstance(ids, bool):
        _check_words(*ids)


def _check_format(*item: Any) -> None:
    webgpu.storage_format_named(item[-1])


def _check_texture(*item: Any) -> None:
    from spirvkit._internal.config.samplers import stated_texture

    stated_texture(item[-1])


def _check_sampler(*item: Any) -> None:
    from spirvkit._internal.config.samplers import stated_sampler

    stated_sampler(item[-1])


def _check_entry_name(_: str, name: str) -> None:
    if not name or "\0" in name:
        raise UsageError("the new name of an entry point must not be empty, or hold a zero byte")


def _check_allowable(code: str) -> None:
    from spirvkit._internal.base.codes import DIFFERENCES, WARNINGS

    if code not in DIFFERENCES + WARNINGS:
        advice = suggestion(code, DIFFERENCES + WARNINGS, 0.8) or "; a refusal says so if --allow lifts it"
        raise UsageError(f"{code!r} cannot be allowed, since it is no difference or warning{advice}")


_check_array_size = partial(_at_least, "an array size", 1)


# fmt: off
class Options(Record):
    """Checked when made, and never changed afterwards: `replace` gives a copy that differs."""

    level: str = _option(
        OPTIMIZATION, "what to optimize for", flag="", default="O", check=partial(_one_of, "level", LEVELS))
    passes: Sequence[str | OwnPass] | None = _option(
        OPTIMIZATION, "run these passes instead; yours as package.module:function", "A,B,C")
    disable_passes: Many[str] = _option(
        OPTIMIZATION, "run the level without this pass", "NAME", flag="--disable-pass")
    fast_math: bool = _option(
        OPTIMIZATION, "allow float rewrites that change rounding, or lose a NaN or an infinity")
    strip_debug: bool = _option(OPTIMIZATION, "remove names, sources and locations")
    strip_nonsemantic: bool = _option(OPTIMIZATION, "remove NonSemantic instructions, printf included")
    canonicalize_ids: bool = _option(
        OPTIMIZATION, "derive ids and order from the contents, so that outputs compress well together")
    prune_all_resources: bool = _option(
        OPTIMIZATION, "also remove unused storage images and combined samplers")
    preserve_bindings: bool = _option(OPTIMIZATION, "keep unused descriptors")
    preserve_interface: bool = _option(OPTIMIZATION, "keep unused stage inputs")
    preserve_members: bool = _option(OPTIMIZATION, "keep the unused members of blocks at -Os")
    preserve_spec_constants: bool = _option(OPTIMIZATION, "keep unused specialization constants")
    freeze_spec_constants: bool | Sequence[int] = _option(
        OPTIMIZATION, "make specialization constants plain, and fold them",
        flag="--freeze-spec-const", default=False, check=_check_frozen)
    spec_constants: Table[int, SpecValue] = _option(
        OPTIMIZATION, "change the default of a specialization constant", "ID=VALUE",
        flag="--set-spec-const", check=lambda spec_id, _: _check_words(spec_id))

    target_env: str | None = _option(
        TARGET, "vulkan1.0 to vulkan1.4, or webgpu", "ENV", check=target.target_named)
    emit: str = _option(
        TARGET, "spirv, wgsl (which implies webgpu), c or assembly; default: by the output's suffix",
        "FORMAT", default="spirv", check=partial(_one_of, "output format", OUTPUT_SUFFIXES))
    symbol: str = _option(TARGET, "what the array in a C header is named after", flag="", default="shader")
    allow: Many[str] = _option(
        TARGET, "accept this difference, or silence this warning", "CODE", check=_check_allowable)
    uniform_buffer_standard_layout: bool = _option(TARGET, "the device allows std430 uniforms")
    scalar_block_layout: bool = _option(TARGET, "the device allows scalar layout")
    buffer_to_uniform: Many[Binding] = _option(
        TARGET, "make a read-only storage buffer a uniform buffer", "SET:BINDING")
    max_uniform_size: int | None = _option(
        TARGET, "the size limit of such a buffer (default: what the target guarantees)", "BYTES",
        check=partial(_at_least, "the largest uniform size", 16))
    emulate: Many[str] = _option(
        TARGET, f"what the Vulkan device lacks: {', '.join(EMULATED)}", "NAME",
        check=partial(_one_of, "kind of number", EMULATED))

    push_constant_binding: Binding | None = _option(
        WEBGPU, "where the buffer for push constants goes", "SET:BINDING")
    draw_parameters_binding: Binding | None = _option(
        WEBGPU, "where the buffer for base vertex, base instance and draw index goes", "SET:BINDING")
    heap_binding: Binding | None = _option(
        WEBGPU, "where the heap goes, which buffer addresses point into", "SET:BINDING")
    heap_buffers: Many[Binding] = _option(
        WEBGPU, "a storage buffer that lives in the heap, and so may overlap others there", "SET:BINDING",
        flag="--heap-buffer")
    overlapping_buffers: bool = _option(WEBGPU, "storage buffers may overlap, so all live in the heap")
    storage_formats: Table[Binding, str] = _option(
        WEBGPU, "the format of storage images that state none, such as rgba8", "[SET:BINDING=]FORMAT",
        flag="--storage-format", check=_check_format, otherwise="storage_format")
    storage_format: str | None = _option(WEBGPU, "for the other bindings", flag="", check=_check_format)
    features: Many[str] = _option(
        WEBGPU, "an optional feature that the device has, such as shader-f16", "NAME",
        flag="--feature", check=webgpu.check_feature)
    array_sizes: Table[Binding, int] = _option(
        WEBGPU, "the length of unsized arrays of resources", "[SET:BINDING=]N",
        flag="--array-size", check=_check_array_size, otherwise="array_size")
    array_size: int | None = _option(WEBGPU, "for the other bindings", flag="", check=_check_array_size)
    textures: Table[Binding, str] = _option(
        WEBGPU, "a texture holds depth or is unfilterable; an array of them becomes layers",
        "SET:BINDING=KIND", flag="--texture", check=_check_texture)
    samplers: Table[Binding, str] = _option(
        WEBGPU, "a sampler's state, such as border-white,linear,lod-bias=1; or dynamic",
        "[SET:BINDING=]WORDS", flag="--sampler", check=_check_sampler, otherwise="sampler")
    sampler: str | None = _option(WEBGPU, "for the other bindings", flag="", check=_check_sampler)
    limits: Table[str, int] = _option(
        WEBGPU, "a limit of the device, such as maxBindGroups=4", "NAME=VALUE",
        flag="--limit", check=webgpu.check_limit)
    fit_limits: bool = _option(WEBGPU, "fit groups, buffers and workgroups into the limits")
    for_host: bool = _option(WEBGPU, "report the shader's own names and layouts, as a host needs", flag="")
    points: bool = _option(WEBGPU, "draw points as quads, where they have a size or a coordinate")
    flip_y: bool | None = _option(WEBGPU, "negate y in positions, for Vulkan's picture (the default)")
    sample_count: int | None = _option(
        WEBGPU, "the samples of the target: 1 or 4", "N", check=partial(_one_of, "sample count", (1, 4)))
    subgroup_size: int | None = _option(
        WEBGPU, "run subgroups of this size: emulated, or with --feature subgroups the device's", "N",
        check=partial(_one_of, "subgroup size", webgpu.SUBGROUP_SIZES))

    robust_access: bool = _option(ABORTS, "clamp indices and texel coordinates to their bounds")
    check_bounds: bool = _option(ABORTS, "abort instead where an index or a coordinate is out of bounds")
    abort_strategy: str = _option(
        ABORTS, "return (the default), unreachable, buffer, or debug-printf[+inputs][+backtrace]", "NAME",
        default="return", check=partial(_one_of, "abort strategy", ABORT_STRATEGIES))
    abort_binding: Binding | None = _option(ABORTS, "where the abort buffer goes", "SET:BINDING")

    layout: str | None = _option(PIPELINES, "in a manifest, pipelines that name one layout share it", flag="")
    link_stages: bool = _option(PIPELINES, "also remove and propagate what passes between the stages")
    pack_varyings: bool = _option(PIPELINES, "also pack what is left into fewer locations")
    compact_bindings: bool = _option(PIPELINES, "number the bindings of each set from 0, alike in all inputs")
    move_bindings: Table[Binding, Binding] = _option(
        PIPELINES, "give a resource another place", "SET:BINDING=SET:BINDING", flag="--move-binding")
    move_sets: Table[int, int] = _option(
        PIPELINES, "give a descriptor set another number", "OLD=NEW", flag="--move-set", check=_check_words)
    rename_entries: Table[str, str] = _option(
        PIPELINES, "give an entry point another name", "OLD=NEW",
        flag="--rename-entry", check=_check_entry_name)

    validate: bool = _option(CHECKING, "run spirv-val on input and output, and say who is at fault")
    verify: bool = _option(CHECKING, "run input and output, and write nothing if they differ")
    device: str | None = _option(CHECKING, "the GPU for --verify: its number or part of its name", "NAME")

    def replace(self, **changes: Any) -> "Options":
        """A copy with some fields changed."""
        return Options(**self._chosen() | changes)

    def _settle(self) -> None:
        if self.emit == "wgsl":
            if self.target_env not in (None, "webgpu"):
                raise UsageError(f"WGSL is for the target webgpu, not {self.target_env}")
            vars(self)["target_env"] = "webgpu"
        if self.pack_varyings:
            vars(self)["link_stages"] = True
        if not isinstance(self.freeze_spec_constants, bool):
            vars(self)["freeze_spec_constants"] = tuple(sorted(set(self.freeze_spec_constants))) or False
        if self.preserve_spec_constants and self.freeze_spec_constants is True:
            raise UsageError("specialization constants cannot be both preserved and frozen")
        if self.prune_all_resources and self.preserve_bindings:
            raise UsageError("unused resources cannot be both preserved and pruned")
        if self.emulate and self.target_env in (None, "webgpu"):
            raise UsageError(
                "--emulate needs a Vulkan target; for webgpu, what is missing is always emulated")
        if self.target_env != "webgpu":
            for field in self._fields.values():
                if field.group == WEBGPU and getattr(self, field.name):
                    raise UsageError(f"{field.flag or field.name} applies only to the target webgpu")
# fmt: on


def moves_bindings(options: Options) -> bool:
    return len(options.move_bindings) + len(options.move_sets) > 0 or options.compact_bindings
