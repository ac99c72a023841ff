"""One ES module from the library's files, the WGSL of some pipelines, and their reports."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping, Sequence
from graphlib import TopologicalSorter
from importlib.resources import files
from typing import Any, Final, NamedTuple

from spirvkit import __version__
from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.formats.host.declarations import declarations_of
from spirvkit._internal.formats.host.parts import unused_parts
from spirvkit._internal.report.report import Report

_LIBRARY: Final = files("spirvkit") / "host"
_IMPORT: Final = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)
_NOTICE: Final = "// Written by spirvkit. Its library is under the MIT licence.\n"


class HostModule(NamedTuple):
    """The contents of `NAME.mjs` and of `NAME.d.mts`, in UTF-8."""

    code: bytes
    declarations: bytes


def host_module(pipelines: Sequence[tuple[str, Sequence[tuple[bytes, Report]]]]) -> HostModule:
    plans: list[dict[str, Any]] = [
        {"name": name, "modules": [_module(*each) for each in stages]} for name, stages in pipelines
    ]
    # Parsed text is never code, and a page cannot take any of it for a tag.
    quoted = json.dumps(json.dumps(_finite(plans), separators=(",", ":"))).replace("<", "\\u003c")
    left_out = unused_parts([each for plan in plans for each in plan["modules"]])
    code = f"""{_NOTICE}
{library(left_out)}
export const plans = JSON.parse({quoted});

export const createProgram = (gpu, options) => programOf(plans, gpu, options);

export const findPipeline = (stages) => nameByHash(plans, stages);

export const version = "{__version__}";
"""
    types = (_LIBRARY / "library.d.ts").read_text("utf-8")
    return HostModule(code.encode(), f"{_NOTICE}\n{types}\n{declarations_of(plans)}".encode())


def library(left_out: Collection[str] = ()) -> str:
    """Each file after those that it imports, in one scope."""
    texts: dict[str, str] = {}
    imports: dict[str, list[str]] = {}
    pending = ["hashes.js", "program.js"]
    while pending:
        if (name := pending.pop()) not in texts:
            texts[name] = (_LIBRARY / name).read_text("utf-8")
            imports[name] = [each for each in _IMPORT.findall(texts[name]) if each not in left_out]
            pending += imports[name]
    order = TopologicalSorter(imports).static_order()
    whole = "\n".join([_IMPORT.sub("", texts[name]) for name in order])
    return re.sub(r"^export |^/\*\* @import .*\n", "", whole, flags=re.MULTILINE)


def _module(text: bytes, report: Report) -> dict[str, Any]:
    if report.wgsl is None or report.webgpu is None or report.webgpu.get("original") is None:
        raise UsageError('a host module takes results that were made with emit="wgsl" and for_host=True')
    fields = report.to_dict()
    return {"code": text.decode()} | {
        name: fields[name] for name in ("wgsl", "bindings", "webgpu", "aborts", "printf")
    }


def _finite(plans: Sequence[Mapping[str, Any]]) -> Any:
    """JSON has no infinity, which a constant may be. `Number` reads the word for it."""
    return json.loads(json.dumps(plans), parse_constant=str)
