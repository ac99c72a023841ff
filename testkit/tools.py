"""Where the tools are that scripts/test.py installs, and asking spirv-val."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = Path(os.environ.get("SPIRVKIT_TEST_TOOLS") or ROOT / ".tools" / "env")


def are_installed():
    return (TOOLS / "bin" / "spirv-val").exists()


def put_on_path():
    os.environ["PATH"] = f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}"


def use_software_driver():
    (driver,) = (TOOLS / "share" / "vulkan" / "icd.d").glob("lvp_icd*.json")
    os.environ["VK_DRIVER_FILES"] = str(driver)
    os.environ["VK_LAYER_PATH"] = str(TOOLS / "share" / "vulkan" / "explicit_layer.d")
    os.environ["LD_LIBRARY_PATH"] = str(TOOLS / "lib")  # for the worker processes that load the driver


def invalidity(spirv, env, *flags):
    """What spirv-val objects to, or None."""
    done = subprocess.run(["spirv-val", "--target-env", env, *flags, "-"], input=spirv, capture_output=True)
    return done.stderr.decode(errors="replace") if done.returncode else None
