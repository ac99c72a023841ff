"""Many pipelines in one call, from a TOML file. docs/pipelines.md describes the format."""

from __future__ import annotations

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, Final, NamedTuple

from spirvkit._internal import batch, pipeline
from spirvkit._internal.collector import CollectorPaused
from spirvkit._internal.errors import Error, UsageError, about
from spirvkit._internal.options import OUTPUT_SUFFIXES, Options
from spirvkit._internal.pipeline import Result
from spirvkit._internal.routes import pass_named

# The options whose default, None, does not show their type.
_TYPES: Final[dict[str, type]] = {
    **dict.fromkeys(["target_env", "storage_format", "device"], str),
    **dict.fromkeys(["abort_binding", "push_constant_binding", "draw_parameters_binding"], str),
    **dict.fromkeys(["max_uniform_size", "array_size", "sample_count"], int),
    "flip_y": bool,
    "passes": list,
}
_TYPE_NAMES: Final = {
    str: "a string",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}
_BY_BINDING: Final = ("storage_formats", "array_sizes", "textures", "move_bindings")


class Pipeline(NamedTuple):
    name: str
    inputs: list[Path]
    outputs: list[Path]
    options: list[Options]  # of each stage


def read_manifest(path: Path) -> list[Pipeline]:
    with about(str(path)):
        try:
            document = tomllib.loads(path.read_text("utf-8-sig"))
        except OSError as error:
            raise UsageError(f"cannot read: {error.strerror}") from None
        except (tomllib.TOMLDecodeError, UnicodeError) as error:
            raise UsageError(f"not TOML in UTF-8: {error}") from None
        _check_keys("", document, {"options": dict, "pipeline": list})
        shared = _fields("options", document.get("options", {}))
        tables = document.get("pipeline")
        if not tables:
            raise UsageError("there is no pipeline; start each with [[pipeline]]")
        pipelines = [
            _pipeline(f"pipeline[{at}]", each, shared, path.parent) for at, each in enumerate(tables)
        ]
        _check_distinct(pipelines)
        return pipelines


def _pipeline(key: str, table: object, shared: dict[str, Any], folder: Path) -> Pipeline:
    known: dict[str, type] = {
        "name": str,
        "stages": list,
        "outputs": list,
        "spec_constants": dict,
        "options": dict,
    }
    table = _check_keys(key, table, known)
    inputs, outputs = [
        [folder / _typed(f"{key}.{each}", name, str) for name in table.get(each, [])]
        for each in ("stages", "outputs")
    ]
    if not inputs or len(inputs) != len(outputs):
        raise UsageError(
            f"{key}: there are {len(inputs)} stages and {len(outputs)} outputs; give one for each"
        )
    fields = shared | _fields(f"{key}.options", table.get("options", {}))
    own = _fields(key, {"spec_constants": table.get("spec_constants", {})})["spec_constants"]
    fields["spec_constants"] = fields.get("spec_constants", {}) | own
    by_suffix = {suffix: name for name, suffix in OUTPUT_SUFFIXES.items()}
    formats = [by_suffix.get(each.suffix, fields.get("emit", "spirv")) for each in outputs]
    with about(key):
        if "emit" in fields and set(formats) != {fields["emit"]}:
            raise UsageError(f"emit = {fields['emit']!r} does not go with the suffixes of the outputs")
        if "wgsl" in formats and len(set(formats)) > 1 and "target_env" not in fields:
            raise UsageError('some outputs are WGSL and some are not; set target_env = "webgpu"')
        fields_by_stage: list[dict[str, Any]] = [fields | {"emit": each} for each in formats]
        options = [Options(**each) for each in fields_by_stage]
        for name in options[0].passes or ():
            pass_named(str(name))
    options = [
        each.replace(symbol=output.stem) if each.emit == "c" and "symbol" not in fields else each
        for each, output in zip(options, outputs, strict=True)
    ]
    return Pipeline(table.get("name", key), inputs, outputs, options)


def _fields(key: str, table: object) -> dict[str, Any]:
    """The arguments of `Options`."""
    defaults = Options()._fields()
    known = {
        name: _TYPES.get(name, list if isinstance(value, tuple) else type(value))
        for name, value in defaults.items()
    }
    return {
        name: _value(f"{key}.{name}", name, value) for name, value in _check_keys(key, table, known).items()
    }


def _value(key: str, name: str, value: Any) -> Any:
    if name.endswith("_binding"):
        return _binding(key, value)
    if name == "buffer_to_uniform":
        return [_binding(key, each) for each in value]
    if isinstance(value, list):
        return [_typed(key, each, str) for each in value]
    if not isinstance(value, dict):
        return value
    if name == "spec_constants":
        return {
            _number(key, at): each if isinstance(each, int | float) else _typed(f"{key}.{at}", each, str)
            for at, each in value.items()
        }
    wanted = int if name in ("array_sizes", "limits", "move_sets") else str
    entries = {at: _typed(f"{key}.{at}", each, wanted) for at, each in value.items()}
    if name in _BY_BINDING:
        return {
            _binding(key, at): _binding(key, each) if name == "move_bindings" else each
            for at, each in entries.items()
        }
    return {_number(key, at) if name == "move_sets" else at: each for at, each in entries.items()}


def _binding(key: str, text: object) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,10}):([0-9]{1,10})", str(text))
    if found is None:
        raise UsageError(f'{key}: expected a set and a binding, such as "0:3", not {text!r}')
    return int(found[1]), int(found[2])


def _number(key: str, text: str) -> int:
    if re.fullmatch(r"[0-9]{1,10}", text) is None:
        raise UsageError(f"{key}: its keys are numbers, such as 3, not {text!r}")
    return int(text)


def _typed(key: str, value: Any, wanted: type) -> Any:
    if type(value) is not wanted:
        advice = "; start each with [[pipeline]]" if key == "pipeline" else ""
        raise UsageError(f"{key}: expected {_TYPE_NAMES[wanted]}, not {value!r:.60}{advice}")
    return value


def _check_keys(key: str, table: object, known: dict[str, type]) -> dict[str, Any]:
    checked: dict[str, Any] = _typed(key, table, dict)
    for name, value in checked.items():
        path = f"{key}.{name}".lstrip(".")
        if name not in known:
            (closest,) = difflib.get_close_matches(name, known, 1, 0)
            raise UsageError(f"{path}: there is no such key; did you mean {closest!r}?")
        _typed(path, value, known[name])
    return checked


def _check_distinct(pipelines: list[Pipeline]) -> None:
    taken = {path.resolve(): "an input" for each in pipelines for path in each.inputs}
    names: set[str] = set()
    for at, each in enumerate(pipelines):
        if each.name in names:
            raise UsageError(f"pipeline[{at}].name: {each.name!r} is taken; choose another")
        names.add(each.name)
        for output in each.outputs:
            if output.resolve() in taken:
                raise UsageError(
                    f"pipeline[{at}].outputs: {output} is also {taken[output.resolve()]}; choose another"
                )
            taken[output.resolve()] = f"an output of {each.name}"


def run_pipelines(pipelines: list[Pipeline], jobs: int | None) -> list[list[Result] | Error]:
    """Those with the same bytes and options are made once."""
    keys = [_key(each) for each in pipelines]
    distinct = dict(zip(keys[::-1], pipelines[::-1], strict=True))
    outcomes: list[list[Result] | Error] = []
    batch.run_each(_run, list(distinct.values()), lambda _, outcome: outcomes.append(outcome), jobs=jobs)
    by_key = dict(zip(distinct, outcomes, strict=True))
    return [by_key[each] for each in keys]


def _key(each: Pipeline) -> object:
    try:
        return tuple([path.read_bytes() for path in each.inputs]), repr(each.options)
    except OSError:
        return each.name


def _run(each: Pipeline) -> list[Result]:
    with CollectorPaused():
        return pipeline.finish_together(
            [_start(*stage) for stage in zip(each.inputs, each.options, strict=True)]
        )


def _start(path: Path, options: Options) -> pipeline.Run:
    with about(str(path)):
        try:
            run = pipeline.start(path.read_bytes(), options)
        except OSError as error:
            raise Error(f"cannot read: {error.strerror}") from None
    run.context.name = str(path)
    return run
