"""The files of `spirvkit verify --data`, and those that `--keep` writes for it."""

import io
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.cli import values
from spirvkit._internal.cli.files import write_output
from spirvkit._internal.cli.parser import Arguments
from spirvkit._internal.verify.result import NAMED_PLACES, DataPlace, place_name


def data_file(text: str) -> tuple[DataPlace, str]:
    """The `type` of a flag."""
    place, _, path = text.partition("=")
    if not path:
        raise UsageError(f"expected SET:BINDING=FILE, such as 0:3=weights.npy, not {text!r}")
    return place if place in NAMED_PLACES else values.binding(place), path


def group_counts(text: str) -> tuple[int, ...]:
    """The `type` of a flag. Counts that are left out are 1."""
    counts = [values.positive(each) for each in values.names(text)]
    if not 0 < len(counts) <= 3:
        raise UsageError(f"expected X,Y,Z, such as 8,8,1, not {text!r}")
    return padded_groups(counts)


def padded_groups(counts: Sequence[int]) -> tuple[int, ...]:
    return (*counts, *[1] * (3 - len(counts)))


def given_data(arguments: Arguments) -> dict[str, Any]:
    """As arguments of `verify`."""
    data = {}
    for place, path in arguments.data:
        if place in data:
            raise UsageError(f"--data names {place_name(place)} twice")
        data[place] = contents_of(path)
    pushed = None if arguments.push_constants is None else contents_of(arguments.push_constants)
    return {"data": data, "push_constants": pushed, "groups": arguments.groups}


def keep(repeat: Mapping[str, Any], folder: str, words: list[str]) -> str:
    """Save the data of `Verification.repeat`, and return `spirvkit verify WORDS` with flags that use it."""

    def saved(name: str, contents: bytes) -> str:
        path = os.path.join(folder, name)
        write_output(path, contents, make_folders=True)
        return path

    words = ["spirvkit", "verify", *words, f"--entry={repeat['entry']}", "--seed", str(repeat["seed"])]
    for place, contents in repeat["data"].items():
        name = place_name(place)
        words += ["--data", f"{name}={saved(name.replace(':', '-') + '.bin', contents)}"]
    if repeat["push_constants"]:
        words += ["--push-constants", saved("push-constants.bin", repeat["push_constants"])]
    if repeat["groups"]:
        words += ["--groups", ",".join(map(str, repeat["groups"]))]
    for spec_id, value in repeat["spec_constants"].items():
        words += ["--set-spec-const", f"{spec_id}={value}"]
    command = shlex.join([*words, "--freeze-spec-const"])
    saved("repeat.sh", os.fsencode(command + "\n"))
    return command


def contents_of(path: str) -> Any:
    import numpy as np

    try:
        contents = Path(path).read_bytes()
        return np.lib.format.read_array(io.BytesIO(contents)) if path.lower().endswith(".npy") else contents
    except OSError as error:
        raise UsageError(f"{path}: cannot read: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path}: not an array of numbers in NumPy's format: {error}") from None
