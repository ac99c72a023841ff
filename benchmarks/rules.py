"""Finding which of spirv-val's rules a module meets, so that its output is held to the same."""

import functools

from testkit import tools

ENVIRONMENTS = ("vulkan1.1", "vulkan1.2", "vulkan1.3", "vulkan1.4")
LAYOUTS = ((), ("--uniform-buffer-standard-layout",), ("--scalar-block-layout",))

invalidity = functools.lru_cache(maxsize=32)(tools.invalidity)  # levels and targets often give the same bytes


def is_for_vulkan(spirv):
    """Valid for some device."""
    return invalidity(spirv, ENVIRONMENTS[-1], *LAYOUTS[-1]) is None


def rules_met(spirv):
    """The strictest environment and flags under which spirv-val accepts a module, or None."""
    if not is_for_vulkan(spirv):
        return None
    choices = [(env, *layout) for layout in LAYOUTS for env in ENVIRONMENTS]
    return next(each for each in choices if invalidity(spirv, *each) is None)
