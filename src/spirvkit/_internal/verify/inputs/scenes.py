"""What a ray query meets."""

from functools import cache

import numpy as np

from spirvkit._internal.device.job import Geometry, Instance, Scene

_SCENES = 4  # Neighbouring descriptors differ, so that a mix-up shows. Building one is slow.
_TRIANGLES, _BOXES = 12, 6  # in one geometry
# Generated rays start within a few units of the origin, and their lengths vary as much.
_SCALES = (0.5, 1.5, 5.0, 1.0, 3.0)
_MASKS = (0xFF, 0xFF, 0x01, 0xFF, 0xFE)


def scene_at(key: tuple[int, ...]) -> Scene:
    return _scene(sum(key) % _SCENES)


@cache
def _scene(number: int) -> Scene:
    """Scattered triangles and boxes, opaque and not, so that about half of all rays hit something."""
    generator = np.random.default_rng(number)

    def triangles(is_opaque: bool) -> Geometry:
        corners = generator.normal(0, 1.2, (_TRIANGLES, 1, 3)) + generator.normal(0, 0.7, (_TRIANGLES, 3, 3))
        return Geometry(corners.astype("f4").tobytes(), are_boxes=False, is_opaque=is_opaque)

    def boxes(is_opaque: bool) -> Geometry:
        lows = generator.normal(-0.3, 1.0, (_BOXES, 1, 3))
        corners = np.concatenate([lows, lows + generator.uniform(0.3, 1.0, lows.shape)], axis=1)
        return Geometry(corners.astype("f4").tobytes(), are_boxes=True, is_opaque=is_opaque)

    instances = []
    for index, (scale, mask) in enumerate(zip(_SCALES, _MASKS, strict=True)):
        rotation, _ = np.linalg.qr(generator.normal(size=(3, 3)))
        transform = np.hstack([rotation * scale, generator.normal(0.3, 0.3, (3, 1))])
        shape = int(index >= 3)
        instances.append(Instance(shape, transform.astype("f4").tobytes(), (index + 2) % 5, mask, index % 3))
    shapes = ((triangles(True), triangles(False)), (boxes(True), boxes(False)))
    return Scene(shapes, tuple(instances))
