"""Emulating every kind of number, for a Vulkan device that has none and for WebGPU."""

from spirvkit._internal.config.options import EMULATED
from support import webgpu
from support.tools import spirv_dis, transform, validate

APIS = ("vulkan", "webgpu")
EXTENSIONS = ("GL_EXT_shader_explicit_arithmetic_types",)


def emulated(spirv, api, level="O0", env="vulkan1.1", features=(), **options):
    """The result, which is valid and has only numbers of 32 bits."""
    if api == "webgpu":
        result = webgpu.lower(spirv, level, features=features, **options)
    else:
        result = transform(spirv, level=level, target_env=env, emulate=EMULATED, **options)
        validate(result.data, env)
    text = spirv_dis(result.data)
    left = [
        each for each in ("Int 8", "Int 16", "Int 64", "Int8", "Int16", "Int64", "BitAccess") if each in text
    ]
    assert "shader-f16" in features or not (left or "Float 16" in text or "Float16" in text), left
    return result


def compute(body, declarations="", invocations=1, extensions=(), env="vulkan1.1"):
    """With words in `data`, and all the types of numbers."""
    source = (
        f"layout(local_size_x = {invocations}) in; layout(binding = 0) buffer Io {{ uint data[]; }};\n"
        f"{declarations}\nvoid main() {{ uint id = gl_LocalInvocationIndex; {body} }}"
    )
    return webgpu.glsl("comp", source, env, (*EXTENSIONS, *extensions))
