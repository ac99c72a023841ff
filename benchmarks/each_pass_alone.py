"""Check that every module of a folder is still valid after each level, and each pass on its own.

    python benchmarks/each_pass_alone.py FOLDER [--target-env vulkan1.3]

Needs spirv-val on the path. Modules that it refuses as they are do not count.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from spirvkit._internal.analysis.validation.invariants import check
from spirvkit._internal.binary.reader import read
from spirvkit._internal.binary.writer import write
from spirvkit._internal.context import Context
from spirvkit._internal.edit.interfaces import complete_interfaces
from spirvkit._internal.optimize.passes import PASSES
from spirvkit._internal.options import LEVELS, Options
from spirvkit._internal.pipeline import optimize
from spirvkit._internal.report.report import Report


def outputs(spirv):
    """The result of each level, and of each pass that changes the module, by name.

    A pass that changes nothing hands the module on to the next, which saves reading it again.
    """
    results = {level: optimize(spirv, Options(level=level)).data for level in LEVELS}
    module = read(spirv)
    for name, (action, _) in PASSES.items():
        context = Context(Options(), Report())
        if action(module, context):
            complete_interfaces(module, context)
            check(module)
            results[name] = write(module)
            module = read(spirv)
    return results


def complaints(path, env):
    """What spirv-val says of a module, or of all in a folder; nothing if they are valid."""
    done = subprocess.run(["spirv-val", "--target-env", env, path], capture_output=True)
    return (
        (done.stdout + done.stderr).decode(errors="replace") or "spirv-val failed" if done.returncode else ""
    )


def failures(modules, env):
    """One line for each output that is invalid. `modules` has the bytes of each, by name."""
    found = []
    for name, spirv in modules.items():
        try:
            results = outputs(spirv)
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


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--target-env", default="vulkan1.3")
    arguments = parser.parse_args()
    env = arguments.target_env
    paths = sorted(arguments.folder.rglob("*.spv"))
    modules = {path: path.read_bytes() for path in paths if not complaints(path, env)}
    found = failures(modules, env)
    print(
        *found,
        f"{len(modules)} of {len(paths)} modules, {len(PASSES)} passes, {len(found)} failures",
        sep="\n",
    )
    return int(len(found) > 0)


if __name__ == "__main__":
    sys.exit(main())
