"""Running JavaScript against a module that `--host` wrote, in Dawn."""

import json
import os
import subprocess
from pathlib import Path

from testkit.tools import TOOLS

NODE = TOOLS / "bin" / "node"
PACKAGES = TOOLS / "lib" / "node_modules"
_GIVEN = "program, device, gpu, createProgram, texture, read, run, printed"


class ThrownError(Exception):
    """By the script or the library."""


def run_script(module, body, timeout=120):
    """What an async function with this body returns. host_runner.mjs has the names that it is given."""
    script = Path(module).with_name("script.mjs")
    script.write_text(f"export default async function ({{ {_GIVEN} }}) {{\n{body}\n}}")
    command = [NODE, Path(__file__).with_name("host_runner.mjs"), PACKAGES / "webgpu" / "index.js"]
    done = subprocess.run(
        [*command, Path(module).resolve(), script.resolve()],
        capture_output=True,
        text=True,
        timeout=timeout,
        env={"LP_NUM_THREADS": "1", "GALLIVM_PERF": "nopt", **os.environ},
    )
    assert done.returncode == 0, done.stderr
    outcome = json.loads(done.stdout)
    if "thrown" in outcome:
        raise ThrownError(f"{outcome['thrown']}\n{outcome['stack']}")
    assert "invalid" not in outcome, outcome["invalid"]
    return outcome.get("result")
