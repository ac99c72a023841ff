"""Asking naga (through wgpu) and Tint (through Dawn) whether they accept a module.

Either may abort or hang on a module, so each runs in a process of its own. The devices have no
optional feature but those that are asked for.
"""

import ctypes
import multiprocessing
import os

FRONT_ENDS = ("naga", "tint")
TIME_LIMIT = 60  # seconds for one module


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

    def chained(link):
        return ctypes.cast(ctypes.pointer(link), ctypes.POINTER(webgpu.WGPUChainedStruct))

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
