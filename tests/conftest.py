"""Points the tests at the tools that scripts/test.py provides, and at its software Vulkan driver."""

import pytest

from testkit import tools


def pytest_configure():
    if not tools.are_installed():
        raise pytest.UsageError(f"the test tools are not in {tools.TOOLS}; run `python scripts/test.py`")
    tools.put_on_path()
    tools.use_software_driver()
