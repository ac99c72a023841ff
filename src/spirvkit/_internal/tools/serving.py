"""What the npm package asks of spirvkit, as JSON in and out. Its JavaScript only carries these messages."""

from __future__ import annotations

import json
from binascii import b2a_base64
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Final

from spirvkit._internal.base.collector import CollectorPaused
from spirvkit._internal.base.errors import Error, UsageError, error_for, named
from spirvkit._internal.config.options import CHECKING, Options
from spirvkit._internal.driver import manifest, runs
from spirvkit._internal.driver.runs import Result
from spirvkit._internal.formats.text.loading import checked

Plain = dict[str, Any]
Outcome = list[Result] | Error  # of a pipeline

# These start other programs, which a page cannot.
ABSENT_OPTIONS: Final = [name for name, field in Options._fields.items() if field.group == CHECKING]


class Server:
    """`read` gives the bytes of a file, or as text the reason why it cannot."""

    def __init__(self, read: Callable[[str], memoryview | str] | None = None) -> None:
        self._read = read
        self._builds: dict[str, dict[object, list[Outcome]]] = {}  # the last of each manifest

    def answer(self, request: str, sources: Sequence[object]) -> str:
        """An answer with an `error` has failed."""
        try:
            asked = json.loads(request)
            jobs = {
                "start": lambda *_: {},
                "translate": _translate,
                "explain": _explain,
                "build": self._build,
            }
            answer = jobs[asked["job"]]([checked(each) for each in sources], asked)
        except Exception as fault:
            answer = {"error": _failure(error_for(fault))}
        # JSON has no infinity, which a constant may be. `Number` reads the word for it.
        return json.dumps(json.loads(json.dumps(answer), parse_constant=str))

    def _build(self, _sources: object, asked: Plain) -> Plain:
        """The module of `build --host`."""
        from spirvkit._internal.formats.host.bundle import host_module

        read = cache(self._bytes_of)
        pipelines, _ = manifest.read_manifest(Path(asked["manifest"]), has_host=True, read=read)
        outcomes = self._outcomes(asked["manifest"], pipelines, read)
        made, failures, warnings = [], [], []
        for each in pipelines:
            outcome = outcomes[each.name]
            if isinstance(outcome, Error):
                failures.append(_failure(named(each.name, outcome)))
                continue
            made.append((each.name, outcome))
            for source, (_, report) in zip(each.inputs, outcome, strict=True):
                warnings += [f"{source}: {it}" for it in report.diagnostics if it.code not in report.allowed]
        if failures:
            message = "\n".join([each["message"] for each in failures])
            diagnostics = [it for each in failures for it in each["diagnostics"]]
            return {"error": {"message": message, "diagnostics": diagnostics}}
        code, declarations = host_module(made)
        return {"code": code.decode(), "declarations": declarations.decode(), "warnings": warnings}

    def _outcomes(
        self, path: str, pipelines: list[manifest.Pipeline], read: manifest.Reader
    ) -> dict[str, Outcome]:
        """By name. Only what has changed since the last build is made, with all that shares its layout."""
        units: dict[object, list[manifest.Pipeline]] = {}
        for each in pipelines:
            _check_present(each.options[0])
            units.setdefault(each.options[0].layout or (each.name,), []).append(each)
        last = self._builds.get(path, {})
        kept = self._builds[path] = {}
        outcomes: dict[str, Outcome] = {}
        for unit in units.values():
            key = tuple([(each.name, *each.inputs, *each.options, *_contents(each, read)) for each in unit])
            kept[key] = last.get(key) or manifest.run_pipelines(unit, jobs=1, read=read)
            outcomes |= {each.name: outcome for each, outcome in zip(unit, kept[key], strict=True)}
        return outcomes

    def _bytes_of(self, path: Path) -> bytes:
        assert self._read is not None
        contents = self._read(str(path))
        if isinstance(contents, str):
            raise OSError(0, contents)
        return bytes(contents)


def _contents(pipeline: manifest.Pipeline, read: manifest.Reader) -> list[bytes | None]:
    """None for a file that cannot be read, which the run will say."""
    found: list[bytes | None] = [None] * len(pipeline.inputs)
    for at, path in enumerate(pipeline.inputs):
        with suppress(OSError):
            found[at] = read(path)
    return found


def _translate(sources: list[bytes | str], asked: Plain) -> Plain:
    options, is_pipeline = _options(asked["options"]), asked["isPipeline"]
    if not sources:
        raise UsageError("a pipeline needs at least one stage")
    with CollectorPaused():
        jobs = [
            runs.job_for(each, options, f"stage {number}" if is_pipeline else "")
            for number, each in enumerate(sources, 1)
        ]
        return {"modules": [_module(each, options) for each in runs.results_of(runs.run(jobs, is_pipeline))]}


def _explain(sources: list[bytes | str], asked: Plain) -> Plain:
    from spirvkit._internal.formats.text.disassembler import disassemble
    from spirvkit._internal.tools.explain.recorder import Recorder

    options, recorder = _options(asked["options"]), Recorder()
    answer: Plain
    try:
        result = runs.optimize(sources[0], options, recorder)
    except Error as error:
        answer = {"error": _failure(error)}
    else:
        answer = {"modules": [_module(result, options)]}
        answer["text"] = disassemble(result.data) if options.emit == "spirv" else answer["modules"][0]["code"]
    return answer | {"steps": [each._asdict() for each in recorder.steps]}


def _options(given: object) -> Options:
    """As in a manifest, but that the output is WGSL unless they say otherwise."""
    fields = manifest.option_fields("options", given)
    fields.setdefault("emit", "wgsl")
    fields.setdefault("for_host", fields["emit"] == "wgsl")
    return _check_present(Options(**fields))


def _check_present(options: Options) -> Options:
    for name in ABSENT_OPTIONS:
        if getattr(options, name):
            raise UsageError(f"the option {name} is not in the npm package; use the spirvkit command")
    return options


def _module(result: Result, options: Options) -> Plain:
    if options.emit == "spirv":
        return {"base64": b2a_base64(result.data, newline=False).decode(), "report": result.report.to_dict()}
    return {"code": result.data.decode(errors="replace"), "report": result.report.to_dict()}


def _failure(error: Error) -> Plain:
    return {"message": str(error), "diagnostics": [each._asdict() for each in error.diagnostics]}
