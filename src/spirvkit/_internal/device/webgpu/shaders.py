"""Giving a shader to wgpu."""

import re
from typing import Any

from spirvkit._internal.device.job import Shader
from spirvkit._internal.formats.binary.words import is_binary

# naga does not know the names of some features that it has. It refuses the use of any that it lacks.
_DIRECTIVES = re.compile(r"\b(requires\s[\w\s,]+|enable subgroups);")


def for_naga(text: str) -> str:
    return _DIRECTIVES.sub("", text)


def stage_for(device: Any, shader: Shader) -> dict[str, Any]:
    code = shader.code if is_binary(shader.code) else for_naga(shader.code.decode())
    return {
        "module": device.create_shader_module(code=code),
        "entry_point": shader.entry,
        "constants": {constant.id: constant.value for constant in shader.constants},
    }
