"""`--host`, for `opt` and `build`."""

from __future__ import annotations

import os
from collections.abc import Iterable

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import Final
from spirvkit._internal.cli.parser import Parser
from spirvkit._internal.driver.destinations import Destinations

_SUFFIX: Final = ".mjs"
_STAGE: Final = r"[._-](vert|vertex|vs|frag|fragment|fs|ps|geom|tesc|tese|task|mesh|(?P<alone>comp|cs))$"


def declare(parser: Parser) -> None:
    meaning = "write an ES module with the WGSL and a library that runs it, and its types beside it"
    parser.add_argument("--host", metavar="FILE.mjs", help=meaning)


def declarations_path(path: str) -> str:
    return path.removesuffix(_SUFFIX) + ".d.mts"


def claim(destinations: Destinations, path: str | None) -> None:
    if path is not None:
        if not path.endswith(_SUFFIX):
            raise UsageError(f"--host takes a file whose name ends in {_SUFFIX}, not {path}")
        destinations.claim(path, "the file of --host")
        destinations.claim(declarations_path(path), "the types of --host")


def pipelines_by_name(outputs: Iterable[str]) -> list[tuple[str, list[int]]]:
    """The positions of each pipeline's stages. `sky.vert` and `sky.frag` are `sky`, and so is `sky.comp`."""
    import re

    found: dict[tuple[str, bool], list[int]] = {}
    for position, output in enumerate(outputs):
        stem = os.path.splitext(output)[0].replace(os.sep, "/")
        stage = re.search(_STAGE, stem)
        key = (stem[: stage.start()], stage["alone"] is None) if stage else (stem, False)
        found.setdefault(key, []).append(position)
    return [(name, positions) for (name, _), positions in found.items()]
