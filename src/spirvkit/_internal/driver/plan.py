"""The order of a run. `passes/catalog.py` says where each pass is, and what a module needs for it to run."""

from typing import Final

from spirvkit._internal.driver.steps import (
    Chosen,
    Group,
    HearAll,
    If,
    IfChanged,
    IfWorks,
    Level,
    Mark,
    Repeat,
)

PREPARED: Final = Mark()  # the module is one that a driver could run
OPTIMIZED: Final = Mark()
LEGAL: Final = Mark()  # on its own, that is

_SIMPLIFY: Final = "split-aggregates promote simplify"
_IMPROVE: Final = """forward-memory copy-arrays fuse-bools dead-lanes construct-composites dead-code vectorize
    simplify-cfg if-convert unroll"""
LEVEL: Final = Level(
    "dedupe inline dead-globals private-to-local simplify-parameters",
    _SIMPLIFY,
    _IMPROVE,
    # These cost more or find less, so they get one turn, on code that is already simple.
    If("follows_unroll_hints", "nest-continues", IfWorks("specialize-loop-bounds", "dead-globals")),
    "inline-constant-calls private-to-local unread-memory split-loads reassociate ranges hoist",
    If("options.fast_math", "fast-math"),
    # The others feed each other, so they take turns. Where simplifying finds nothing, the rest hardly does.
    Repeat(8, IfWorks(f"{_SIMPLIFY} simplify-cfg", "simplify-parameters", _IMPROVE)),
    If("is_for_size", "pack-lanes simplify dead-code dead-globals dead-members dedupe"),
    "dead-code shorten-loops prune-resources dead-globals trim-capabilities",
)

# A variant has had the level already, and new defaults give it no work.
_AFTER_SPECIALIZING: Final = Level(
    If("options.freeze_spec_constants", Repeat(8, "simplify simplify-cfg unroll"), *LEVEL.steps),
    "dead-globals trim-capabilities",
)

# For what front ends leave illegal, and the optimizer has not happened to mend.
REMEDIES: Final = """legalize-pointers constant-offsets flatten-descriptor-arrays member-locations
    free-locations merge-interlocks"""

_TO_VULKAN: Final = Group(
    "early-check",
    If("options.emulate", "emulate-dot-products isolate-numbers"),
    # Trimming comes early, so that a capability which nothing needs gets no module refused.
    "avoid-variable-pointers trim-capabilities lower-version vulkan-rules legalize-uniforms",
    If("options.emulate", "emulate-numbers"),
)

TO_WEBGPU: Final = Group(
    If("options.for_host", "webgpu-printf"),
    """webgpu-non-semantic lower-variable-pointers webgpu-resource-calls webgpu-unused emulate-dot-products
    early-check webgpu-attachments""",
    If("is_in_pipeline", "webgpu-survey"),
    "webgpu-image-buffers webgpu-levels webgpu-modes isolate-numbers webgpu-spec-constants lower-version",
    If("options.fit_limits", "webgpu-large-workgroups"),
    # Code.
    """webgpu-precise webgpu-copies webgpu-arithmetic webgpu-linear-algebra webgpu-rounding webgpu-halves
    webgpu-subgroups webgpu-helpers webgpu-discard""",
    If("target.emulates_subgroups", "webgpu-subgroup-barriers"),
    # Resources and memory.
    If("options.textures", "webgpu-layered-arrays"),
    """webgpu-resource-arrays webgpu-combined-samplers webgpu-depth-textures webgpu-storage-images
    webgpu-image-shapes""",
    If("has_samplers", "webgpu-samplers"),
    If("may_share_heap", "webgpu-heap-tenants"),
    "webgpu-buffer-access webgpu-memory-model",
    If("host.heap_rows", "webgpu-shared-heap"),  # which does the work of the next pass too
    "webgpu-heap webgpu-push-constants webgpu-views webgpu-float-atomics",
    If("target.emulates_subgroups", "webgpu-subgroup-emulation"),
    "webgpu-workgroup-memory webgpu-image-operations",
    If("not target.is_text", "webgpu-layers"),
    # Inputs and outputs.
    "webgpu-stage-blocks",
    If("options.points", "webgpu-points"),
    "webgpu-built-ins webgpu-flat-workgroups webgpu-position",
    If("target.flips_y", "webgpu-flip-y"),
    "webgpu-stage-locations webgpu-colors",
    If(
        "is_for_readers",
        IfWorks(
            "webgpu-barrier-conditions",
            Repeat(8, _SIMPLIFY, "dead-code simplify-cfg unroll"),
        ),
        IfWorks("private-to-local", "split-aggregates promote simplify construct-composites"),
    ),
    # What all those have made is lowered too.
    """legalize-uniforms emulate-numbers webgpu-late-arithmetic webgpu-atomics webgpu-float-tests
    webgpu-joins webgpu-switch-exits webgpu-fall-through webgpu-exits""",
    If("target.is_text", "webgpu-barriers webgpu-non-finite webgpu-unused"),
    If(
        "not target.is_text",
        If("target.emulates_subgroups", "webgpu-barriers"),
        "webgpu-signedness webgpu-non-finite webgpu-pointers webgpu-unused",
        If("target.may_meet_naga", "webgpu-naga-gaps"),
        "webgpu-loop-headers",
    ),
    "webgpu-undefined webgpu-constant-operands webgpu-annotations webgpu-capabilities webgpu-bindings",
)

_FINISH: Final = Group(IfChanged("", "localize-handles complete-interfaces clspv-reflection"), "last-check")

PLAN: Final = Group(
    "stray-non-uniform infer-storage-classes structurize",
    If("options.check_bounds", "check-bounds"),
    If("not options.check_bounds", If("options.robust_access", "robust-access")),
    "lower-aborts",
    If("not promises_legality", IfChanged("infer-storage-classes", REMEDIES)),  # such pointers need them
    PREPARED,
    If("is_in_pipeline", If("not target.is_webgpu", "vulkan-push-ranges")),
    If("is_start", "vulkan-push-ranges"),
    If("options.for_host", "webgpu-original"),
    If("options.rename_entries", "rename-entries"),
    If(
        "target.is_webgpu",
        "first-check webgpu-check-hints webgpu-required-sizes webgpu-array-sizes",
    ),
    If("target.is_text", If("not options.strip_debug", "wgsl-names")),
    If("specializes", "specialize"),
    If("options.strip_debug", "strip-debug"),
    If("options.strip_nonsemantic", "strip-nonsemantic"),
    If("not is_variant", Chosen()),
    If("is_variant", _AFTER_SPECIALIZING),
    If("promises_legality", IfWorks(REMEDIES, If("has_level", LEVEL))),
    If(
        "options.link_stages",
        Repeat(64, IfWorks("link-stages", If("has_level", LEVEL), If("not has_level", "dce"))),
        If("options.pack_varyings", "pack-varyings"),
    ),
    OPTIMIZED,
    If("target.is_vulkan", _TO_VULKAN, _FINISH),
    If("target.is_webgpu", IfWorks("webgpu-stages", If("has_level", LEVEL))),
    If("target.is_webgpu", HearAll(TO_WEBGPU, _FINISH, "webgpu-limits")),
    If("not target.name", If("options.buffer_to_uniform", "buffer-to-uniform"), _FINISH),
    LEGAL,
    If(
        "is_in_pipeline",
        If("target.is_webgpu", "webgpu-agree-bindings webgpu-match-stages webgpu-pipeline-limits"),
        If("not target.is_webgpu", "move-bindings vulkan-layouts"),
        "last-check",
    ),
)
