"""The process that loads a driver. It answers each pickled request on its input with one on its output."""

import faulthandler
import os
import pickle
import sys
from typing import Protocol

from spirvkit._internal.base.errors import error_for
from spirvkit._internal.device.job import Job, Outcome


class Backend(Protocol):
    name: str

    def run(self, job: Job) -> Outcome: ...


def _open(api: str, device: str | None, validate: bool) -> Backend:
    if api == "webgpu":
        from spirvkit._internal.device.webgpu.backend import WebGpuBackend

        return WebGpuBackend(device)
    from spirvkit._internal.device.vulkan.backend import VulkanBackend

    return VulkanBackend(device, validate)


def main() -> None:
    # Drivers print, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    backend: Backend | None = None
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        request, timeout = pickle.load(sys.stdin.buffer)
        # This ends a worker that hangs, even in the driver's code, and even if its parent is gone.
        faulthandler.dump_traceback_later(timeout, exit=True)
        reply: object
        try:
            if backend is None:
                backend = _open(*request)
                reply = backend.name
            else:
                reply = backend.run(request)
        except Exception as fault:
            reply = error_for(fault)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main()
