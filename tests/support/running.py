"""Running a compute shader whose storage buffer, at set 0 binding 0, holds words."""

import atexit
import functools
import struct

from spirvkit.verify.driver import Driver
from spirvkit.verify.job import Binding, Dispatch, Job, Resource, Shader


@functools.cache
def _driver(api):
    driver = Driver(api, timeout=60)
    atexit.register(driver.close)
    return driver


def run_compute(spirv, words=(), *, entry="main", length=16, push=b"", api="vulkan"):
    data = struct.pack(f"{length}I", *words, *[0] * (length - len(words)))
    bindings = (Binding(0, 0, "storage-buffer", (Resource(data),), "read-write"),)
    outcome = _driver(api).run(Job((Shader("compute", spirv, entry),), bindings, Dispatch(), push))
    return list(struct.unpack(f"{length}I", outcome.resources[0, 0, 0]))
