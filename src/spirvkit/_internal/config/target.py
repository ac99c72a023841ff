"""What a module is being made for, as a description. Passes ask what the target has, and never its name."""

from __future__ import annotations

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import TYPE_CHECKING, Final, NamedTuple
from spirvkit._internal.config.webgpu import DEFAULT_LIMITS, LARGEST_SUBGROUP, ONLY_TINT, QUAD

if TYPE_CHECKING:
    from spirvkit._internal.config.options import Options


def _spirv(minor: int) -> int:
    """As the word in a module's header."""
    return 0x10000 | minor << 8


class Target(NamedTuple):
    """The defaults describe no target at all, which takes whatever the module has."""

    name: str = ""
    spirv_version: int = _spirv(6)  # the newest that it takes
    # Which passes and rules the plan chooses.
    is_vulkan: bool = False
    is_webgpu: bool = False
    # Who reads the output.
    is_text: bool = False
    may_meet_naga: bool = False
    # The device.
    missing: frozenset[str] = frozenset()  # the kinds of number to emulate, such as "int8"
    features: frozenset[str] = frozenset()  # the optional ones of WebGPU and WGSL
    stated_limits: tuple[tuple[str, int], ...] = ()
    flips_y: bool = False
    subgroup_size: int = 0  # if it is stated
    # The layout of blocks.
    has_relaxed_layout: bool = True  # a vector needs only its scalar's alignment
    has_scalar_layout: bool = False
    has_standard_uniforms: bool = False  # laid out as storage buffers are
    has_wgsl_layout: bool = False  # only words and halves, in order, and no binding below its declared size
    uniform_size: int = 16384  # that every device can bind
    # What Vulkan has.
    has_descriptor_arrays: bool = True
    has_extensions: bool = True
    has_printf: bool = True
    has_unroll_hints: bool = True
    has_variable_pointers: bool = True
    has_vertex_stores: bool = True
    # What WebGPU has instead.
    has_overrides: bool = False  # the host gives numbers rather than bytes, and an unknown id is an error
    has_fragment_stores: bool = False  # without a feature

    @property
    def emulates_subgroups(self) -> bool:
        return self.subgroup_size > 0 and "subgroups" not in self.features

    @property
    def has_subgroups(self) -> bool:
        return self.subgroup_size > 0 or "subgroups" in self.features

    def limit(self, name: str) -> int:
        return dict(self.stated_limits).get(name, DEFAULT_LIMITS[name])


_WEBGPU: Final = Target(
    "webgpu",
    _spirv(3),
    is_webgpu=True,
    missing=frozenset(["int8", "int16", "int64", "float16", "dot-product"]),
    has_relaxed_layout=False,
    has_wgsl_layout=True,
    uniform_size=65536,
    has_descriptor_arrays=False,
    has_extensions=False,
    has_printf=False,
    has_unroll_hints=False,
    has_variable_pointers=False,
    has_vertex_stores=False,
    has_overrides=True,
    has_fragment_stores=True,
)
TARGETS: Final = {
    each.name: each
    for each in (
        Target("vulkan1.0", _spirv(0), is_vulkan=True, has_relaxed_layout=False),
        Target("vulkan1.1", _spirv(3), is_vulkan=True),
        Target("vulkan1.1spv1.4", _spirv(4), is_vulkan=True),
        Target("vulkan1.2", _spirv(5), is_vulkan=True),
        Target("vulkan1.3", _spirv(6), is_vulkan=True),
        Target("vulkan1.4", _spirv(6), is_vulkan=True, uniform_size=65536),
        _WEBGPU,
    )
}


def target_named(name: str) -> Target:
    if name not in TARGETS:
        raise UsageError(f"unknown target {name!r}: choose from {', '.join(TARGETS)}")
    return TARGETS[name]


_latest: Final[list[tuple[Options | None, Target]]] = [(None, Target())]  # a batch asks for each module


def target_of(options: Options) -> Target:
    """The named target, with what the options say of the device and the reader."""
    asked_for, target = _latest[0]
    if asked_for is not options:
        target = _described_by(options)
        _latest[0] = options, target
    return target


def _described_by(options: Options) -> Target:
    plain = TARGETS.get(options.target_env or "", Target())
    plain = plain._replace(uniform_size=options.max_uniform_size or plain.uniform_size)
    if not plain.is_webgpu:
        return plain._replace(
            missing=frozenset(options.emulate),
            has_scalar_layout=options.scalar_block_layout,
            has_standard_uniforms=options.scalar_block_layout or options.uniform_buffer_standard_layout,
        )
    is_text, features = options.emit == "wgsl", frozenset(options.features)
    if not QUAD <= (options.subgroup_size or QUAD) <= LARGEST_SUBGROUP:
        features -= {"subgroups"}
    return plain._replace(
        is_text=is_text,
        may_meet_naga=ONLY_TINT not in features,
        missing=plain.missing - {"float16"} if "shader-f16" in features else plain.missing,
        features=features - {ONLY_TINT},
        stated_limits=tuple(options.limits.items()),
        flips_y=options.flip_y is not False,
        subgroup_size=options.subgroup_size or 0,
        has_standard_uniforms=is_text and "uniform_buffer_standard_layout" in features,
    )
