"""The pictures that the others are held to come from valid Vulkan programs."""

import pytest

from support.hosting import FULL_SCREEN
from support.scenes import SIZE, shaders
from testkit.scenes.description import Call, Image, Pipeline, Render, Scene
from testkit.scenes.drawing import on_vulkan

WHITE = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }"


def test_what_the_validation_layer_objects_to_is_a_failure():
    white = Pipeline("white", shaders(vert=FULL_SCREEN, frag=WHITE))
    draw = Call(white, "draw", (3, 1, 0, 0), push=b"odd")
    with pytest.raises(AssertionError, match="VUID-vkCmdPushConstants-size"):
        on_vulkan(Scene([Render([draw], Image(SIZE))]))
