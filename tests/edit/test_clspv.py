"""clspv's reflection describes the output."""

import re
import struct

import pytest

import spirvkit
from support.both_routes import ported_words
from support.running import run_buffers
from support.tools import CASES, compile_opencl, opcodes, run_passes, spirv_dis, validate
from support.wgsl import to_wgsl

PRINTING = ("-enable-printf", "-cl-std=CL3.0", "-inline-entry-points")


def kernels(name, *flags):
    return compile_opencl((CASES / "legal" / f"clspv-{name}.cl").read_text(), *flags)


def records(spirv, kind):
    """The plain numbers of each record of a kind."""
    lines = re.findall(rf"OpExtInst \S+ \S+ {kind} (.*)", spirv_dis(spirv))
    return [[int(each) for each in re.findall(r"%uint_(\d+)", line)] for line in lines]


def test_linking_leaves_no_id_with_two_meanings():
    linked = spirvkit.link([kernels(f"link-reflection.{each}", *PRINTING) for each in "ab"]).data
    validate(linked)
    assert sorted(each[0] for each in records(linked, "PrintfInfo")) == [0, 1, 2, 3]
    assert records(linked, "SpecConstantWorkgroupSize") == [[0, 1, 2]]
    assert records(linked, "SpecConstantWorkDim") == [[4]]
    assert records(linked, "ArgumentWorkgroup") == [[2, 3, 4]]
    ((group, binding, _),) = records(linked, "PrintfBufferStorageBuffer")
    printed = run_buffers(linked, entry="b", buffers={(group, binding): bytes(64)})[group, binding]
    assert struct.unpack("3I", printed[:12]) == (2, 2, 3)  # the words used, the format, three dimensions


def test_freezing_leaves_a_required_size_and_no_ids():
    options = {"freeze_spec_constants": True, "spec_constants": {0: 8, 3: 8}}
    frozen = run_passes(kernels("link-reflection.a", *PRINTING), **options)
    assert records(frozen, "SpecConstantWorkgroupSize") + records(frozen, "ArgumentWorkgroup") == []
    assert records(frozen, "PropertyRequiredWorkgroupSize") == [[8, 1, 1]]


def test_a_buffer_that_becomes_a_uniform_says_so():
    promoted = run_passes(kernels("link-reflection.a", *PRINTING), buffer_to_uniform=[(0, 1)])
    assert records(promoted, "ArgumentUniform") == [[1, 0, 1]]
    assert records(promoted, "ArgumentStorageBuffer") == [[0, 0, 0]]


def test_a_dropped_kernel_takes_its_records():
    one = spirvkit.link([kernels("required-workgroup-size")], entries=["other"]).data
    validate(one)
    assert records(one, "PropertyRequiredWorkgroupSize") == [[2, 1, 1]]
    assert [len(records(one, kind)) for kind in ("Kernel", "ArgumentInfo", "WorkgroupVariableSize")] == [
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize(("entry", "expected"), [("sum", [11] * 4), ("other", [2, 3, 3, 4])])
def test_webgpu_gets_the_required_size_of_each_kernel(entry, expected, level):
    spirv = kernels("required-workgroup-size")
    assert ported_words(spirv, [1, 2, 3, 4], level=level, entry=entry)[:4] == expected


def test_copying_a_padded_struct_copies_no_padding():
    spirv = kernels("padded-struct-copy")
    legal = run_passes(spirv, env="vulkan1.3", target_env="vulkan1.3")
    assert len(legal) <= len(spirv)
    assert not [name for name in opcodes(legal) if "Atomic" in name]
    assert "atomic" not in to_wgsl(spirv)
