"""The original runs at the driver's subgroup size, which may not be the one that its port was made for."""

from dataclasses import replace

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.device.job import Binding, Dispatch, Job, Resource, Run, Shader
from spirvkit._internal.formats.text.loading import to_binary
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar
from spirvkit._internal.spec.enums import Capability
from spirvkit._internal.spec.families import SUBGROUP_OPCODES
from spirvkit._internal.verify.result import Verification

_FOR_BUILT_INS = (Capability.GroupNonUniform, Capability.GroupNonUniformBallot, Capability.SubgroupBallotKHR)
_STORES_ITS_SIZE = """
OpCapability Shader
OpCapability GroupNonUniform
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %input
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %input BuiltIn SubgroupSize
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %output DescriptorSet 0
OpDecorate %output Binding 0
%void = OpTypeVoid
%action = OpTypeFunction %void
%uint = OpTypeInt 32 0
%block = OpTypeStruct %uint
%to_input = OpTypePointer Input %uint
%to_block = OpTypePointer StorageBuffer %block
%input = OpVariable %to_input Input
%output = OpVariable %to_block StorageBuffer
%main = OpFunction %void None %action
%start = OpLabel
%size = OpLoad %uint %input
%whole = OpCompositeConstruct %block %size
OpStore %output %whole
OpReturn
OpFunctionEnd
"""


def at_stated_size(result: Verification, original: Module, stated: int, run: Run) -> Verification:
    """At another size, different values show no fault."""
    if result.verdict != "different" or result.repeat is None or not _has_subgroups(original):
        return result
    size = _driver_size(run)
    if size == stated:
        return result
    reason = (
        f"the driver's subgroups have {size} invocations, not {stated}, which may be why: {result.reason}"
    )
    return replace(result, verdict="not comparable", reason=reason)


def _has_subgroups(module: Module) -> bool:
    return any(each in module.capabilities for each in _FOR_BUILT_INS) or bool(find(module, SUBGROUP_OPCODES))


def _driver_size(run: Run) -> int:
    shader = Shader("compute", to_binary(_STORES_ITS_SIZE, grammar.V1_3), "main")
    output = Binding(0, 0, "storage-buffer", (Resource(bytes(4)),), "write")
    return int.from_bytes(run(Job((shader,), (output,), Dispatch())).resources[0, 0, 0], "little")
