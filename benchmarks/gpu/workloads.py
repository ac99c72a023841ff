"""How to run ggml's kernels at the sizes of a language model's layer, 4,096 by 14,336."""

import re
import struct
from typing import NamedTuple

import numpy as np

WIDTH, HIDDEN, TOKENS = 4096, 14336, 512
ROWS = 4096  # of a tensor that is worked on element by element
BUFFER_BYTES = 128 << 20


class Workload(NamedTuple):
    pattern: str  # of file names
    groups: tuple
    constants: dict  # specialization constants by id
    values: dict  # push constants by name; the others are zero

    def push_constants(self, block):
        data = bytearray(block.size)
        for member in block.members:
            if member.name in self.values:
                value = self.values[member.name]
                struct.pack_into("f" if isinstance(value, float) else "I", data, member.offset, value)
        return bytes(data)


_COUNT = WIDTH * ROWS
_ONE_BATCH = dict.fromkeys(["ne02", "ne12", "broadcast2", "broadcast3", "num_batches"], 1)
_TENSORS = {"ne": _COUNT, "param1": 1e-5} | {
    f"{name}{tensor}{axis}": value
    for tensor in range(3)
    for name, values in (("ne", (WIDTH, ROWS, 1, 1)), ("nb", (1, WIDTH, _COUNT, _COUNT)))
    for axis, value in enumerate(values)
}
_BY_ROWS = {"KX": WIDTH, "KY": ROWS, "param1": 1e-5}
_VECTOR = _ONE_BATCH | {"ncols": WIDTH, "stride_a": WIDTH, "stride_b": WIDTH, "stride_d": HIDDEN}
_MATRIX = _ONE_BATCH | {"M": WIDTH, "N": TOKENS, "padded_N": TOKENS}
_MATRIX |= dict.fromkeys(["K", "k_split", "stride_a", "stride_b", "stride_d"], WIDTH)
_TILES = {0: 128, 1: 64, 2: 64, 3: 32, 4: 32, 5: 32, 6: 2, 7: 4, 8: 2, 9: 1, 10: 32}
_TILE_GROUPS = (WIDTH // 64, TOKENS // 64, 1)
_WEIGHTS = {"M": HIDDEN, "K": WIDTH, "stride_a": WIDTH, "stride_b": WIDTH, "nel": WIDTH * HIDDEN}
_SOFT_MAX = _TENSORS | _BY_ROWS | {"scale": 1.0, "nrows_x": ROWS}
_SORTING = {"ncols": 1024, "ncols_padded": 1024, "ncols_padded_log2": 10, "nrows": ROWS}
_RECURRENT = {"B": 8, "T": TOKENS, "C": WIDTH, "H": WIDTH // 64, "scale": 1.0}

WORKLOADS = [
    Workload(r"mul_mat_vec_t?i?q", (HIDDEN // 2, 1, 1), {0: 32, 1: 2, 2: 1}, _VECTOR),
    Workload(r"matmul_q\d_k_q8_1(?!.*cm)", _TILE_GROUPS, _TILES | {6: 1, 7: 2}, _MATRIX),
    Workload(r"matmul_q\d_\d_q8_1(?!.*cm)", _TILE_GROUPS, _TILES | {7: 2}, _MATRIX),
    Workload(r"matmul_(?!id|.*cm|.*dot2)", _TILE_GROUPS, _TILES, _MATRIX),
    Workload(r"dequant_(q\d_k|tq)", (WIDTH * HIDDEN // (256 * 64), 1, 1), {}, _WEIGHTS),
    Workload(r"dequant_(?!f32|.*transpose)", (WIDTH * HIDDEN // (256 * 16), 1, 1), {}, _WEIGHTS),
    Workload(r"(add|sub|mul|div)_f\d\d_", (512, _COUNT // 512**2, 1), {0: 1}, _TENSORS),
    Workload(r"(scale|contig_cpy)_", (512, _COUNT // 512**2, 1), {}, _TENSORS),
    Workload(r"rms_norm_mul_rope", (ROWS, 1, 1), {0: 1}, _TENSORS),
    Workload(r"soft_max_f", (512, ROWS // 512, 1), {0: 512}, _SOFT_MAX),
    Workload(r"(soft_max_back|argmax)_", (512, ROWS // 512, 1), {0: 32}, _BY_ROWS),
    Workload(r"rms_norm_back", (512, ROWS // 512, 1), {}, _BY_ROWS),
    Workload(r"argsort_f32", (1, ROWS, 1), {0: 1024, 1: 10}, _SORTING),
    Workload(r"quantize_q8_1", (_COUNT // 512, 1, 1), {0: 32}, {"ne": _COUNT, "num_blocks": _COUNT // 128}),
    Workload(r"rwkv_wkv|gated_linear_attn", (8 * WIDTH // 64, 1, 1), {}, _RECURRENT),
]


def fresh_data():
    """Small positive numbers, whether they are read as halves or as floats."""
    return np.random.default_rng(0).integers(0x3000, 0x3C00, BUFFER_BYTES // 2, np.uint16).tobytes()


def workload_of(path):
    return next((each for each in WORKLOADS if re.match(each.pattern, path.name)), None)
