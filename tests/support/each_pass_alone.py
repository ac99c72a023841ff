"""Finding the outputs that are invalid, after each level and after each pass on its own."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.config.options import LEVELS, Options
from spirvkit._internal.driver.runs import optimize
from support.checking import CheckingChanges


def outputs(spirv, names):
    """Each distinct result of the levels and of these passes, by name. A refusal has none.

    Nor has a library that keeps its aborts, since only a linker can read it.
    """
    runs = {level: Options(level=level) for level in LEVELS} | {
        name: Options(passes=[name]) for name in names
    }
    results = {}
    for name, options in runs.items():
        with contextlib.suppress(UnsupportedError if name not in LEVELS else ()):
            result = optimize(spirv, options, CheckingChanges())
            if all(each.code != "aborts-await-linking" for each in result.report.diagnostics):
                results.setdefault(result.data, name)
    return {name: data for data, name in results.items()}


def complaints(path, env):
    """What spirv-val says of a module, or of all in a folder; nothing if they are valid."""
    done = subprocess.run(["spirv-val", "--target-env", env, path], capture_output=True)
    return (
        (done.stdout + done.stderr).decode(errors="replace") or "spirv-val failed" if done.returncode else ""
    )


def failures(modules, env, names):
    """One line for each output that is invalid. `modules` has the bytes of each, by name."""
    found = []
    for name, spirv in modules.items():
        try:
            results = outputs(spirv, names)
        except Exception as error:
            found.append(f"{name}: {type(error).__name__}: {error}")
            continue
        with tempfile.TemporaryDirectory() as folder:
            for step, data in results.items():
                Path(folder, f"{step}.spv").write_bytes(data)
            for step in results if complaints(folder, env) else []:
                complaint = complaints(Path(folder, f"{step}.spv"), env)
                found += [f"{name} after {step}: {complaint.splitlines()[0]}"] if complaint else []
    return found
