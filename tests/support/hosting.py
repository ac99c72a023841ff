"""Building a host module from GLSL in tests."""

from support.command import spirvkit
from support.webgpu import glsl

FULL_SCREEN = """layout(location = 0) out vec2 uv;
void main() {
    uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
    gl_Position = vec4(uv * 2.0 - 1.0, 0.5, 1);
}"""


def write_shaders(folder, shaders, **compiling):
    """`shaders` has the source of each by a name such as "sky.frag"."""
    folder.mkdir(exist_ok=True)
    for name, source in shaders.items():
        (folder / f"{name}.spv").write_bytes(glsl(name.rpartition(".")[2], source, **compiling))
    return folder


def host_of(folder, shaders, *flags, **compiling):
    """The path of the module that `--host` writes for these shaders."""
    module = folder / "shaders.mjs"
    done = spirvkit("opt", write_shaders(folder / "in", shaders, **compiling), "--host", module, *flags)
    assert done.status == 0, done.err
    return module
