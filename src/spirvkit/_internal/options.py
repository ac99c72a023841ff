"""What the user asks of a run. Each field is named after its command-line flag."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Final

from spirvkit._internal import target
from spirvkit._internal.errors import UsageError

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
TEXTURE_KINDS: Final = ("depth", "unfilterable")
EMULATED: Final = ("int8", "int16", "int64", "float16", "dot-product")  # what a Vulkan device may lack

OwnPass = Callable[..., bool | None]  # given a module and a context; False if it changed nothing
Binding = tuple[int, int]  # descriptor set, binding
# Text is read as a literal of the constant's own type: "true", "-3", "0x10", "1.5".
SpecValue = bool | int | float | str


class Options:
    """Checked when made, and never changed afterwards: `replace` gives a copy that differs."""

    def __init__(
        self,
        *,
        level: str = "O",
        passes: Iterable[str | OwnPass] | None = None,
        strip_debug: bool = False,
        strip_nonsemantic: bool = False,
        prune_all_resources: bool = False,
        preserve_bindings: bool = False,
        preserve_interface: bool = False,
        preserve_spec_constants: bool = False,
        spec_constants: Mapping[int, SpecValue] | None = None,
        freeze_spec_constants: bool = False,
        abort_strategy: str = "return",
        abort_binding: Sequence[int] | None = None,
        target_env: str | None = None,
        uniform_buffer_standard_layout: bool = False,
        scalar_block_layout: bool = False,
        buffer_to_uniform: Iterable[Sequence[int]] = (),
        max_uniform_size: int | None = None,
        push_constant_binding: Sequence[int] | None = None,
        draw_parameters_binding: Sequence[int] | None = None,
        storage_format: str | None = None,
        storage_formats: Mapping[Binding, str] | None = None,
        features: Iterable[str] = (),
        verify: bool = False,
        device: str | None = None,
        emit: str = "spirv",
        emulate: Iterable[str] = (),
        validate: bool = False,
        flip_y: bool | None = None,
        array_size: int | None = None,
        array_sizes: Mapping[Binding, int] | None = None,
        textures: Mapping[Binding, str] | None = None,
        limits: Mapping[str, int] | None = None,
        fit_limits: bool = False,
        fast_math: bool = False,
        preserve_members: bool = False,
        link_stages: bool = False,
        pack_varyings: bool = False,
        move_bindings: Mapping[Binding, Binding] | None = None,
        move_sets: Mapping[int, int] | None = None,
        compact_bindings: bool = False,
        rename_entries: Mapping[str, str] | None = None,
        symbol: str = "shader",
        robust_access: bool = False,
        check_bounds: bool = False,
        allow: Iterable[str] = (),
        disable_passes: Iterable[str] = (),
        sample_count: int | None = None,
    ) -> None:
        self.level = _one_of("level", level, LEVELS)
        _refuse_lone_name("passes", passes)
        self.passes = None if passes is None else tuple(passes)  # if given, they replace the level's
        self.strip_debug = strip_debug
        self.strip_nonsemantic = strip_nonsemantic
        self.prune_all_resources = prune_all_resources  # also storage images and combined samplers
        self.preserve_bindings = preserve_bindings
        self.preserve_interface = preserve_interface
        self.preserve_spec_constants = preserve_spec_constants
        self.spec_constants: dict[int, SpecValue] = dict(spec_constants or {})
        self.freeze_spec_constants = freeze_spec_constants
        self.abort_strategy = _one_of("abort strategy", abort_strategy, ABORT_STRATEGIES)
        self.abort_binding = _optional_binding(abort_binding)
        self.emit = _one_of("output format", emit, tuple(OUTPUT_SUFFIXES))
        if emit == "wgsl":
            if target_env not in (None, "webgpu"):
                raise UsageError(f"WGSL is for the target webgpu, not {target_env}")
            target_env = "webgpu"
        self.target_env = None if target_env is None else target.target_named(target_env).name
        self.uniform_buffer_standard_layout = uniform_buffer_standard_layout
        self.scalar_block_layout = scalar_block_layout
        self.buffer_to_uniform = tuple([_binding(each) for each in buffer_to_uniform])
        self.max_uniform_size = max_uniform_size  # in bytes; None for what the target guarantees
        self.push_constant_binding = _optional_binding(push_constant_binding)
        self.draw_parameters_binding = _optional_binding(draw_parameters_binding)
        self.storage_format = storage_format  # for bindings that `storage_formats` leaves out
        self.storage_formats = {_binding(at): name for at, name in (storage_formats or {}).items()}
        _refuse_lone_name("features", features)
        self.features = tuple(features)
        _refuse_lone_name("emulate", emulate)
        self.emulate = tuple([_one_of("kind of number", each, EMULATED) for each in emulate])
        self.flip_y = flip_y  # None leaves it to the target, and WebGPU flips
        self.sample_count = sample_count
        _refuse_lone_name("allow", allow)
        self.allow = tuple([_allowable(each) for each in allow])
        _refuse_lone_name("disable_passes", disable_passes)
        self.disable_passes = tuple(disable_passes)
        self.array_size = array_size  # for unsized arrays that `array_sizes` leaves out
        self.array_sizes = {_binding(at): size for at, size in (array_sizes or {}).items()}
        self.textures = {
            _binding(at): _one_of("kind of texture", kind, TEXTURE_KINDS)
            for at, kind in (textures or {}).items()
        }
        self.limits = dict(limits or {})
        self.fit_limits = fit_limits
        self.fast_math = fast_math
        self.preserve_members = preserve_members
        self.link_stages = link_stages or pack_varyings
        self.pack_varyings = pack_varyings
        self.move_bindings = {_binding(old): _binding(new) for old, new in (move_bindings or {}).items()}
        self.move_sets = dict([_binding(each) for each in (move_sets or {}).items()])
        self.compact_bindings = compact_bindings
        self.rename_entries = dict(rename_entries or {})
        self.symbol = symbol  # what the array in a C header is named after
        self.robust_access = robust_access
        self.check_bounds = check_bounds  # goes before `robust_access`
        self.validate = validate
        self.verify = verify
        self.device = device  # the GPU that `verify` runs on

        if preserve_spec_constants and freeze_spec_constants:
            raise UsageError("specialization constants cannot be both preserved and frozen")
        if prune_all_resources and preserve_bindings:
            raise UsageError("unused resources cannot be both preserved and pruned")
        if max_uniform_size is not None and max_uniform_size < 16:
            raise UsageError(f"the largest uniform size must be at least 16 bytes, not {max_uniform_size}")
        if self.emulate and self.target_env in (None, "webgpu"):
            raise UsageError(
                "--emulate needs a Vulkan target; for webgpu, what is missing is always emulated"
            )
        if not all(name and "\0" not in name for name in self.rename_entries.values()):
            raise UsageError("the new name of an entry point must not be empty, or hold a zero byte")
        self._check_webgpu_fields()

    def replace(self, **changes: Any) -> Options:
        """A copy with some fields changed."""
        return Options(**{**self._fields(), **changes})

    def __repr__(self) -> str:
        defaults = Options()._fields()
        chosen = [f"{name}={value!r}" for name, value in self._fields().items() if value != defaults[name]]
        return f"Options({', '.join(chosen)})"

    def _check_webgpu_fields(self) -> None:
        formats = [*self.storage_formats.values()]
        if self.storage_format is not None:
            formats.append(self.storage_format)
        for name in formats:
            target.storage_format_named(name)
        for name in self.features:
            target.check_feature(name)
        for name, limit in self.limits.items():
            target.check_limit(name, limit)
        sizes = [each for each in (self.array_size, *self.array_sizes.values()) if each is not None]
        if min(sizes, default=1) < 1:
            raise UsageError(f"an array size must be positive, not {min(sizes)}")
        if self.sample_count not in (None, 1, 4):
            raise UsageError(f"WebGPU draws with 1 or 4 samples, not {self.sample_count}")
        for what, value in (
            ("a push constant binding", self.push_constant_binding),
            ("a draw parameters binding", self.draw_parameters_binding),
            ("a storage format", formats),
            ("a feature", self.features),
            ("flipping y", self.flip_y),
            ("a sample count", self.sample_count),
            ("an array size", sizes),
            ("a kind of texture", self.textures),
            ("a limit", self.limits or self.fit_limits),
        ):
            if value and self.target_env != "webgpu":
                raise UsageError(f"{what} applies only to the target webgpu")

    def _fields(self) -> dict[str, Any]:
        # Compiled classes have no `__dict__`, but both builds give their fields to pickle this way.
        fields: Any = self.__getstate__()
        return dict(fields)


def _one_of(what: str, value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise UsageError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")
    return value


def _allowable(code: str) -> str:
    from spirvkit._internal.codes import DIFFERENCES, WARNINGS

    if code not in DIFFERENCES + WARNINGS:
        import difflib

        (closest,) = difflib.get_close_matches(code, DIFFERENCES + WARNINGS, 1, 0)
        raise UsageError(f"{code!r} is no difference or warning that can be allowed; did you mean {closest}?")
    return code


def _refuse_lone_name(field: str, value: object) -> None:
    if isinstance(value, str):
        raise UsageError(f"{field} takes a list, such as [{value!r}]")


def _binding(pair: Sequence[int]) -> Binding:
    if len(pair) != 2 or not all(0 <= number <= 0xFFFFFFFF for number in pair):
        raise UsageError(f"{pair!r} is not a descriptor set and a binding")
    descriptor_set, binding = pair
    return descriptor_set, binding


def _optional_binding(pair: Sequence[int] | None) -> Binding | None:
    return None if pair is None else _binding(pair)


def promises_legality(options: Options) -> bool:
    """A target promises a legal module, and so does a level. `-O0` and chosen passes do only their work."""
    return options.target_env is not None or (options.passes is None and options.level != "O0")


def limit_of(options: Options, name: str) -> int:
    """Of the WebGPU device."""
    return options.limits.get(name, target.DEFAULT_LIMITS[name])


def moves_bindings(options: Options) -> bool:
    return len(options.move_bindings) + len(options.move_sets) > 0 or options.compact_bindings
