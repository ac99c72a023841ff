"""The file of `spirvkit verify --values`: what an application runs each of its modules with."""

import os
import struct
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from spirvkit._internal.base.conforming import conformed
from spirvkit._internal.base.errors import UsageError, about
from spirvkit._internal.cli.verify_data import contents_of, data_file, padded_groups
from spirvkit._internal.driver.manifest import known_table, option_fields, read_manifest, read_toml

Values = dict[str, Any]
"""Arguments of `verify`."""

_KEYS = ("name", "spec_constants", "push_constants", "groups", "data")


def read_values(path: Path, pairs: Sequence[tuple[str, str, str]]) -> list[list[Values]]:
    """For each original, result and name, all the sets of values that the file gives it."""
    with about(str(path)):
        document = read_toml(path)
    found = _of_manifest(path, pairs) if "pipeline" in document else _of_modules(path, document, pairs)
    if not any(found):
        raise UsageError(f"{path}: it names none of the modules")
    return found


def _of_manifest(path: Path, pairs: Sequence[tuple[str, str, str]]) -> list[list[Values]]:
    """A result gets the constants of the pipelines that wrote it, or else of all that have its original."""
    by_files: dict[tuple[str, ...], list[Values]] = {}
    for pipeline in read_manifest(path)[0]:
        for source, output, options in zip(pipeline.inputs, pipeline.outputs, pipeline.options, strict=True):
            values = {"spec_constants": dict(options.spec_constants)}
            frozen = {"freeze_spec_constants": options.freeze_spec_constants}
            by_files.setdefault((os.path.realpath(source), os.path.realpath(output)), []).append(
                values | frozen
            )
            if values not in (known := by_files.setdefault((os.path.realpath(source),), [])):
                known.append(values)
    files = [(os.path.realpath(before), os.path.realpath(after)) for before, after, _ in pairs]
    return [by_files.get(each) or by_files.get(each[:1], []) for each in files]


def _of_modules(path: Path, document: object, pairs: Sequence[tuple[str, str, str]]) -> list[list[Values]]:
    names = [Path(name or os.path.basename(before)).as_posix() for before, _, name in pairs]
    found: list[list[Values]] = [[] for _ in pairs]
    with about(str(path)):
        tables = conformed("module", known_table("", document, ("module",)).get("module", []), Sequence[Any])
        for at, each in enumerate(tables):
            key = f"module[{at}]"
            table = known_table(key, each, _KEYS)
            pattern, values = (
                conformed(f"{key}.name", table.get("name"), str),
                _values(key, table, path.parent),
            )
            matches = [index for index, name in enumerate(names) if fnmatchcase(name, pattern)]
            if not matches and pairs[0][2]:  # A lone pair may use the file of its whole folder.
                raise UsageError(f"{key}.name: no module is called {pattern!r}")
            for index in matches:
                found[index].append(values)
    return found


def _values(key: str, table: dict[str, Any], folder: Path) -> Values:
    values = option_fields(key, {"spec_constants": table.get("spec_constants", {})})
    files = conformed(f"{key}.data", table.get("data", {}), Mapping[str, str])
    with about(f"{key}.data"):
        try:
            places = dict(data_file(f"{place}={name}") for place, name in files.items())
        except UsageError as error:
            raise UsageError(str(error)) from None
        values["data"] = {place: contents_of(str(folder / name)) for place, name in places.items()}
    if "groups" in table:
        values["groups"] = padded_groups(conformed(f"{key}.groups", table["groups"], Sequence[int]))
    if isinstance(pushed := table.get("push_constants"), str):
        values["push_constants"] = contents_of(str(folder / pushed))
    elif pushed is not None:
        words = conformed(f"{key}.push_constants", pushed, Sequence[int | float])
        try:
            values["push_constants"] = b"".join(map(_word, words))
        except (struct.error, OverflowError):
            raise UsageError(f"{key}.push_constants: each number must fit in 32 bits") from None
    return values


def _word(number: int | float) -> bytes:
    return struct.pack("=f" if isinstance(number, float) else "=i" if number < 0 else "=I", number)
