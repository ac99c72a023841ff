"""spirv-opt -O as a library, as shaderc and engines call it: a whole folder in one process.

    python peer_library.py LIBRARY INPUTS OUTPUTS

Prints its CPU seconds, without Python's start, which a caller in C would not pay. A module that the
library refuses gets no output.
"""

import ctypes
import os
import sys
import time
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_void_p

UNIVERSAL_1_6 = 24  # the spv_target_env that the command defaults to


class Binary(ctypes.Structure):
    _fields_ = (("code", c_void_p), ("word_count", c_size_t))


Consumer = ctypes.CFUNCTYPE(None, c_int, c_void_p, c_void_p, c_void_p)
SIGNATURES = {
    "spvOptimizerCreate": (c_void_p, c_int),
    "spvOptimizerDestroy": (None, c_void_p),
    "spvOptimizerSetMessageConsumer": (None, c_void_p, Consumer),
    "spvOptimizerRegisterPerformancePasses": (None, c_void_p),
    "spvOptimizerOptionsCreate": (c_void_p,),
    "spvOptimizerOptionsSetRunValidator": (None, c_void_p, c_bool),
    "spvOptimizerRun": (c_int, c_void_p, c_char_p, c_size_t, POINTER(POINTER(Binary)), c_void_p),
    "spvBinaryDestroy": (None, POINTER(Binary)),
}


def load(path):
    library = ctypes.CDLL(path)
    for name, (result, *parameters) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


def optimize_folder(library, inputs, outputs):
    options, silence = library.spvOptimizerOptionsCreate(), Consumer(lambda *_: None)
    library.spvOptimizerOptionsSetRunValidator(options, False)
    os.mkdir(outputs)
    for name in os.listdir(inputs):
        with open(f"{inputs}/{name}", "rb", buffering=0) as file:
            spirv = file.read()
        optimizer = library.spvOptimizerCreate(UNIVERSAL_1_6)  # a run uses up its passes
        library.spvOptimizerSetMessageConsumer(optimizer, silence)
        library.spvOptimizerRegisterPerformancePasses(optimizer)
        result = POINTER(Binary)()
        if library.spvOptimizerRun(optimizer, spirv, len(spirv) // 4, result, options) == 0:
            with open(f"{outputs}/{name}", "wb", buffering=0) as file:
                file.write(ctypes.string_at(result.contents.code, 4 * result.contents.word_count))
            library.spvBinaryDestroy(result)
        library.spvOptimizerDestroy(optimizer)


if __name__ == "__main__":
    start = time.process_time()
    optimize_folder(load(sys.argv[1]), *sys.argv[2:])
    print(time.process_time() - start)
