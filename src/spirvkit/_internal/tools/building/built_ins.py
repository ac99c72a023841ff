"""The built-in variables of compute, vertex and fragment shaders."""

from __future__ import annotations

from typing import NamedTuple

from spirvkit._internal.spec.enums import Capability
from spirvkit._internal.tools.building.types import Type, array, boolean, f32, u32, vector
from spirvkit._internal.tools.building.values import EVERY_STAGE, Stages


class BuiltInKind(NamedTuple):
    type: Type
    readers: Stages = ()
    writers: Stages = ()
    # What an input and an output need, where the grammar leaves that open.
    capabilities: tuple[int | None, int | None] = (None, None)


def _all(names: str, kind: BuiltInKind) -> dict[str, BuiltInKind]:
    return dict.fromkeys(names.split(), kind)


_COMPUTE, _VERTEX, _FRAGMENT = ("compute",), ("vertex",), ("fragment",)
_LAYERS = Capability.ShaderViewportIndexLayerEXT

BUILT_INS = {
    **_all(
        "GlobalInvocationId LocalInvocationId WorkgroupId NumWorkgroups WorkgroupSize",
        BuiltInKind(vector(u32, 3), _COMPUTE),
    ),
    **_all("LocalInvocationIndex NumSubgroups SubgroupId", BuiltInKind(u32, _COMPUTE)),
    **_all("SubgroupSize SubgroupLocalInvocationId DeviceIndex", BuiltInKind(u32, EVERY_STAGE)),
    **_all(
        "SubgroupEqMask SubgroupGeMask SubgroupGtMask SubgroupLeMask SubgroupLtMask",
        BuiltInKind(vector(u32, 4), EVERY_STAGE),
    ),
    **_all("VertexIndex InstanceIndex BaseVertex BaseInstance DrawIndex", BuiltInKind(u32, _VERTEX)),
    "ViewIndex": BuiltInKind(u32, _VERTEX + _FRAGMENT),
    "Position": BuiltInKind(vector(f32, 4), writers=_VERTEX),
    "PointSize": BuiltInKind(f32, writers=_VERTEX),
    "ClipDistance": BuiltInKind(array(f32), _FRAGMENT, _VERTEX, (Capability.ClipDistance,) * 2),
    "CullDistance": BuiltInKind(array(f32), _FRAGMENT, _VERTEX, (Capability.CullDistance,) * 2),
    "Layer": BuiltInKind(u32, _FRAGMENT, _VERTEX, (Capability.Geometry, _LAYERS)),
    "ViewportIndex": BuiltInKind(u32, _FRAGMENT, _VERTEX, (Capability.MultiViewport, _LAYERS)),
    "FragCoord": BuiltInKind(vector(f32, 4), _FRAGMENT),
    **_all("FrontFacing HelperInvocation", BuiltInKind(boolean, _FRAGMENT)),
    **_all("PointCoord SamplePosition", BuiltInKind(vector(f32, 2), _FRAGMENT)),
    **_all("SampleId PrimitiveId", BuiltInKind(u32, _FRAGMENT)),
    "SampleMask": BuiltInKind(array(u32), _FRAGMENT, _FRAGMENT),
    "FragDepth": BuiltInKind(f32, writers=_FRAGMENT),
}
