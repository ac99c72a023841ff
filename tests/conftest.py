"""Points the tests at the tools that scripts/test.py provides, and at its software Vulkan driver."""

import os
from pathlib import Path

import pytest

TOOLS = Path(os.environ.get("SPIRVKIT_TEST_TOOLS") or Path(__file__).parent.parent / ".tools" / "env")


def pytest_configure():
    if not (TOOLS / "bin" / "spirv-val").exists():
        raise pytest.UsageError(f"the test tools are not in {TOOLS}; run `python scripts/test.py`")
    (driver,) = (TOOLS / "share" / "vulkan" / "icd.d").glob("lvp_icd*.json")
    os.environ["PATH"] = f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ["VK_DRIVER_FILES"] = str(driver)
    os.environ["VK_LAYER_PATH"] = str(TOOLS / "share" / "vulkan" / "explicit_layer.d")
    os.environ["LD_LIBRARY_PATH"] = str(TOOLS / "lib")  # for the worker processes that load the driver
