"""A fixed sample of the corpus behaves the same after the default pipeline."""

import pytest

import spirvkit
from support.running import assert_same
from support.tools import CORPUS

SAMPLE = """
cross/asm-comp-nmin-max-clamp.comp
cross/asm-frag-line-directive.line.frag
cross/asm-frag-loop-body-dominator-continue-access.frag
cross/asm-frag-lut-promotion-initializer.frag
cross/hlsl-no-opt-asm-packing-cbuffer-hard-packing.frag
cross/msl-asm-frag-pull-model-interpolation.msl23.frag
cross/msl-no-opt-asm-comp-buffer-device-address-ptr-casting.msl24.comp
cross/msl-no-opt-asm-vert-block-io-use-in-function.vert
cross/no-opt-asm-comp-expression-nesting-limits.comp
cross/no-opt-asm-frag-inliner-dominator-inside-loop.frag
cross/no-opt-asm-frag-unordered-compare.frag
cross/ue4-asm-frag-depth-compare.frag
cross/ue4-asm-frag-global-constant-arrays.frag
cross/ue4-asm-vert-array-missing-copies.vert
naga/atomic_exchange
naga/binding-arrays.dynamic
naga/quad-vert
naga/spec-constants
webgpu-transform/splitcombined-test_nested
webgpu-transform/storagecubepatch-storagecube_nested
"""


@pytest.mark.corpus
@pytest.mark.parametrize("name", SAMPLE.split())
def test_the_default_pipeline_keeps_behaviour(name):
    original = spirvkit.load(CORPUS / f"{name}.spv")
    assert_same(original, spirvkit.optimize(original).data)
