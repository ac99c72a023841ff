"""glslang as a library. The command spends a fifth of a second on its built-ins for every shader.

The numbers and the struct are those of glslang_c_interface.h, at the version that scripts/test.py names.
"""

import functools
from contextlib import ExitStack
from ctypes import CDLL, Structure, byref, c_char_p, c_int, c_size_t, c_void_p, string_at

from testkit.tools import TOOLS

STAGES = "vert tesc tese geom frag comp rgen rint rahit rchit rmiss rcall task mesh".split()  # noqa: SIM905
# The minor versions of Vulkan and of SPIR-V.
ENVIRONMENTS = {f"vulkan1.{vulkan}": (vulkan, spirv) for vulkan, spirv in enumerate((0, 3, 5, 6, 6))}

_GLSL = _VULKAN = _SPIRV = _NO_PROFILE = 1
_DEFAULT_VERSION = 100
_SPIRV_AND_VULKAN_RULES = 1 << 3 | 1 << 4


class _Input(Structure):
    _fields_ = [
        *((name, c_int) for name in ("language", "stage", "client", "vulkan", "target", "spirv")),
        ("code", c_char_p),
        *((name, c_int) for name in ("version", "profile", "forces", "is_forward_compatible", "messages")),
        ("limits", c_void_p),
        ("callbacks", c_void_p * 4),
    ]


@functools.cache
def _library():
    library = CDLL(TOOLS / "lib" / "libglslang.so")
    library.glslang_initialize_process()
    return library


@functools.cache
def _default_limits():
    function = CDLL(TOOLS / "lib" / "libglslang-default-resource-limits.so").glslang_default_resource
    function.restype = c_void_p
    return function()


def _call(name, *arguments, gives=c_int):
    function = getattr(_library(), f"glslang_{name}")
    function.restype = gives
    return function(*arguments)


def compile_in_process(source, stage, env):
    """The same bytes as from `glslang -V --target-env ENV`."""
    number, (vulkan, spirv), code = STAGES.index(stage), ENVIRONMENTS[env], source.encode()
    given = _Input(_GLSL, number, _VULKAN, 1 << 22 | vulkan << 12, _SPIRV, 1 << 16 | spirv << 8, code)
    given.version, given.profile = _DEFAULT_VERSION, _NO_PROFILE
    given.messages, given.limits = _SPIRV_AND_VULKAN_RULES, _default_limits()
    with ExitStack() as cleanup:
        shader = c_void_p(_call("shader_create", byref(given), gives=c_void_p))
        cleanup.callback(_call, "shader_delete", shader)
        _call("shader_set_preprocessed_code", shader, code)  # The parser runs the preprocessor anyway.
        is_parsed = _call("shader_parse", shader, byref(given))
        assert is_parsed, _call("shader_get_info_log", shader, gives=c_char_p).decode()
        program = c_void_p(_call("program_create", gives=c_void_p))
        cleanup.callback(_call, "program_delete", program)
        _call("program_add_shader", program, shader)
        is_linked = _call("program_link", program, given.messages) and _call("program_map_io", program)
        assert is_linked, _call("program_get_info_log", program, gives=c_char_p).decode()
        _call("program_SPIRV_generate", program, number)
        words = _call("program_SPIRV_get_size", program, gives=c_size_t)
        return string_at(_call("program_SPIRV_get_ptr", program, gives=c_void_p), 4 * words)
