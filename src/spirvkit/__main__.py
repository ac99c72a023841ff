"""The programs that an install provides. `python -m spirvkit` is the first."""

import atexit
import gc
import os
import sys

_MORE_OBJECTS_THAN_STARTING_MAKES = 100_000


def main(*command: str) -> int:
    """Collecting garbage while starting and exiting would take longer than a small shader does."""
    gc.set_threshold(_MORE_OBJECTS_THAN_STARTING_MAKES)
    words = [*command, *sys.argv[1:]]
    status: list[int] = []
    if words[:1] in (["opt"], ["link"]):
        gc.disable()  # these collect between modules
        if not any(word.startswith("--passes") for word in words):  # a user's pass may leave files open
            atexit.register(_end_at_once, status)  # the first to be registered is the last to run
    from spirvkit._internal import cli

    status.append(cli.main(words))
    gc.freeze()
    return status[0]


def _end_at_once(status: list[int]) -> None:
    """Python would go on to take every module apart."""
    if status:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        except OSError:
            return
        os._exit(status[0])


def opt() -> int:
    """`spirvkit-opt`, for build systems that take one program in place of spirv-opt."""
    return main("opt")


def link() -> int:
    """`spirvkit-link`, likewise."""
    return main("link")


if __name__ == "__main__":
    sys.exit(main())
