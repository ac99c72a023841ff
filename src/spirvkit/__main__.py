"""The programs that an install provides. `python -m spirvkit` is the first."""

import gc
import sys

_MORE_OBJECTS_THAN_STARTING_MAKES = 100_000


def main(*command: str) -> int:
    """Collecting garbage while starting and exiting would take longer than a small shader does."""
    gc.set_threshold(_MORE_OBJECTS_THAN_STARTING_MAKES)
    words = [*command, *sys.argv[1:]]
    if words[:1] in (["opt"], ["link"]):
        gc.disable()  # these collect between modules
    from spirvkit._internal import cli

    status = cli.main(words)
    gc.freeze()
    return status


def opt() -> int:
    """`spirvkit-opt`, for build systems that take one program in place of spirv-opt."""
    return main("opt")


def link() -> int:
    """`spirvkit-link`, likewise."""
    return main("link")


if __name__ == "__main__":
    sys.exit(main())
