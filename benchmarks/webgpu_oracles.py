"""Asking naga (through wgpu) and Tint (through Dawn) whether they accept a module.

Either may abort or hang on a module, so each runs in a process of its own. The devices have no
optional feature but those that are asked for.
"""

import base64
import ctypes
import json
import multiprocessing
import os
import select
import subprocess
from pathlib import Path

FRONT_ENDS = ("naga", "tint")
TIME_LIMIT = 60  # seconds for one module
TOOLS = Path(os.environ.get("SPIRVKIT_TEST_TOOLS") or Path(__file__).parent.parent / ".tools" / "env")


class RefusedError(Exception):
    pass


class Dawn:
    """WGSL before the WebGPU of Chromium. `features` and `limits` have WebGPU's names; None is every feature.

    Unlike `Oracle`, this makes pipelines, since some errors appear only then.
    """

    def __init__(self):
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def check(self, wgsl, *, features=(), limits=None, constants=None, layouts=None, immediate_size=0):
        """Makes a pipeline of each entry point, and returns the warnings. Raises `RefusedError`.

        `layouts` are descriptors for createBindGroupLayout; without them Dawn derives its own.
        """
        # Without a driver nothing is compiled to machine code, but no limit can be raised.
        backend = "vulkan" if limits else "null"
        return self._ask(
            "check", backend, wgsl, features, limits, constants, layouts=layouts, immediateSize=immediate_size
        )

    def refusal(self, wgsl, **options):
        """Why `check` fails, or None if it does not."""
        try:
            self.check(wgsl, **options)
        except RefusedError as error:
            return str(error)
        return None

    def run(self, wgsl, buffers, *, entry=None, groups=(1, 1, 1), features=(), limits=None, constants=None):
        """The bytes of the buffers after a dispatch. `buffers` maps (group, binding) to (type, bytes)."""
        described = [
            {"group": group, "binding": binding, "type": kind, "data": base64.b64encode(data).decode()}
            for (group, binding), (kind, data) in buffers.items()
        ]
        named = {"entry": entry} if entry else {}
        contents = self._ask(
            "run", "vulkan", wgsl, features, limits, constants, buffers=described, groups=groups, **named
        )
        return dict(zip(buffers, map(base64.b64decode, contents), strict=True))

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _ask(self, action, backend, wgsl, features, limits, constants, **request):
        if self._process is None:
            self._start()
        request |= {"action": action, "backend": backend, "code": wgsl, "limits": limits or {}}
        request |= {"features": features and sorted(features), "constants": constants or {}}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answered, _, _ = select.select([self._process.stdout], [], [], TIME_LIMIT)
        line = answered and self._process.stdout.readline()
        while line and not line.startswith('{"'):  # the driver may print too
            line = self._process.stdout.readline()
        if not line:
            self.close()
            raise RefusedError("Dawn crashed" if answered else "Dawn hung")
        reply = json.loads(line)
        if "error" in reply:
            raise RefusedError(reply["error"])
        return reply["result"]

    def _start(self):
        package = (TOOLS / "lib" / "node_modules" / "webgpu" / "index.js").resolve(strict=True)
        command = [TOOLS / "bin" / "node", Path(__file__).with_name("dawn_server.mjs"), package]
        environment = {"LP_NUM_THREADS": "1", "GALLIVM_PERF": "nopt", **os.environ}
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, encoding="utf-8")


class Oracle:
    """Both front ends read SPIR-V bytes, and naga also WGSL text. `features` have wgpu's names."""

    def __init__(self, front_end, features=()):
        self._front_end = front_end
        self._features = features
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def refusal(self, code):
        """Why the front end refuses the module, or None if it takes it."""
        if self._process is None:
            self._start()
        self._connection.send(code)
        try:
            if self._connection.poll(TIME_LIMIT):
                return self._connection.recv()
            cause = "hung"
        except (EOFError, ConnectionError):
            cause = "crashed"
        self.close()
        return f"{self._front_end} {cause}"

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None

    def _start(self):
        spawner = multiprocessing.get_context("spawn")
        self._connection, theirs = spawner.Pipe()
        arguments = (self._front_end, self._features, theirs)
        self._process = spawner.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()
        self._connection.recv()  # a front end that cannot start is an error here, not a refusal later


def _serve(front_end, features, connection):
    check = _naga(features) if front_end == "naga" else _tint()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # both print what they also return
    connection.send("ready")
    while True:
        connection.send(check(connection.recv()))


def _naga(features):
    import wgpu

    device = wgpu.gpu.request_adapter_sync().request_device_sync(required_features=list(features))

    def check(code):
        try:
            device.create_shader_module(code=code)
        except wgpu.GPUError as error:
            return str(error)
        return None

    return check


def _tint():
    from pydawn import utils, webgpu

    device = utils.request_device_sync(utils.request_adapter_sync(webgpu.WGPUPowerPreference_LowPower))

    def chained(struct):
        return ctypes.cast(ctypes.pointer(struct), ctypes.POINTER(webgpu.WGPUChainedStruct))

    def check(spirv):
        options = webgpu.WGPUDawnShaderModuleSPIRVOptionsDescriptor()
        options.chain.sType = webgpu.WGPUSType_DawnShaderModuleSPIRVOptionsDescriptor
        options.allowNonUniformDerivatives = True
        words = (ctypes.c_uint32 * (len(spirv) // 4)).from_buffer_copy(spirv)
        source = webgpu.WGPUShaderSourceSPIRV()
        source.chain.sType = webgpu.WGPUSType_ShaderSourceSPIRV
        source.chain.next = chained(options)
        source.codeSize = len(words)
        source.code = words
        descriptor = webgpu.WGPUShaderModuleDescriptor()
        descriptor.nextInChain = chained(source)

        webgpu.wgpuDevicePushErrorScope(device, webgpu.WGPUErrorFilter_Validation)
        webgpu.wgpuShaderModuleRelease(webgpu.wgpuDeviceCreateShaderModule(device, descriptor))
        return utils.pop_error(device) or None

    return check
