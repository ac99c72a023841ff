"""The codes that `--allow` takes. docs/diagnostics.md explains them."""

from spirvkit._internal.base.hints import Final

# The result would not be the input's, so the module is refused unless the user accepts that.
DIFFERENCES: Final = """
    array-length-rounded atomic-order-dropped binding-types-differ conflicting-bindings execution-mode-dropped
    fence fence-dropped fence-narrowed integer-sampling invariance-dropped level-query point-coord point-size
    sample-position spec-constant-frozen storage-format-adapted subgroup-size-varies texel-buffer
    unchecked-index unfilterable
""".split()  # noqa: SIM905

# Only what the host binds changes, or the API reports a mistake by itself, or Vulkan leaves the result open.
WARNINGS: Final = """
    abort-needs-feature aborts-await-linking above-limit attribute-split debug-information-dropped
    draw-parameter entry-point-renamed generic-pointers halves-widened image-now-2d image-now-buffer
    input-attachment larger-binding-size layers needs-linking needs-local-size-id no-such-binding
    no-such-buffer no-such-entry no-such-spec-constant not-verified position-added printf-dropped
    spec-constant-widened storage-access storage-format-widened varying-missing version-too-old view-index
    viewports warning call-not-inlinable misplaced-handle misplaced-pointer variable-offset
""".split()  # noqa: SIM905

# The warnings that leave nothing to do for a user of the host library.
MET_BY_LIBRARY: Final = ("draw-parameter", "entry-point-renamed", "image-now-buffer", "storage-access")
