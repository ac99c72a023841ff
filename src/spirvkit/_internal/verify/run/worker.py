"""The process that loads a driver. It answers each pickled request on its input with one on its output."""

import faulthandler
import os
import pickle
import sys
from typing import Protocol

from spirvkit._internal.base.errors import error_for
from spirvkit._internal.verify.run.job import Job, Outcome


class Backend(Protocol):
    name: str

    def run(self, job: Job) -> Outcome: ...


def _open(api: str, device: str | None, validate: bool) -> Backend:
    if api == "webgpu":
        from spirvkit._internal.verify.run.webgpu.backend import WebGpuBackend

        return WebGpuBackend(device)
    from spirvkit._internal.verify.run.vulkan.backend import VulkanBackend

    return VulkanBackend(device, validate)


def main() -> None:
    # Drivers print, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    backend: Backend | None = None
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        request, timeout = pickle.load(sys.stdin.buffer)
        # The parent kills a worker that hangs. This ends one whose parent was itself killed.
        faulthandler.dump_traceback_later(timeout * 2, exit=True)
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
