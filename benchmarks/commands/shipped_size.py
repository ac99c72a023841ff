"""The size of a whole set under `zstd -19 --long=27`, at -Os without debug information.

The modules are joined in the order of their paths, and those that either side refuses do not count. spirv-opt
can derive its ids from names, so it is tried with those stripped before and after; the smaller is the peer.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.arguments import add_folder, modules_in
from benchmarks.measuring import our_command
from benchmarks.peer import peer_output

STRIP = ["--strip-debug", "--strip-nonsemantic"]
CANONICALIZE = "--canonicalize-ids"
OURS = {"spirvkit": [], f"spirvkit {CANONICALIZE}": [CANONICALIZE]}
THEIRS = {
    "spirv-opt": [*STRIP, "-Os"],
    f"spirv-opt {CANONICALIZE}": [*STRIP, "-Os", CANONICALIZE],
    f"spirv-opt {CANONICALIZE}, stripping last": ["-Os", CANONICALIZE, *STRIP],
}


def our_outputs(modules, flags):
    """None in the place of each that is refused."""
    with tempfile.TemporaryDirectory() as inputs, tempfile.TemporaryDirectory() as outputs:
        names = [f"{number}.spv" for number in range(len(modules))]
        for name, spirv in zip(names, modules, strict=True):
            Path(inputs, name).write_bytes(spirv)
        subprocess.run(
            our_command("-Os", *STRIP, *flags, inputs, "--out-dir", outputs), stderr=subprocess.DEVNULL
        )
        return [path.read_bytes() if (path := Path(outputs, name)).exists() else None for name in names]


def compressed_size(data):
    # Told the size, zstd picks the parameters that it would for a file.
    command = ["zstd", "-19", "--long=27", f"--stream-size={len(data)}", "--stdout"]
    return len(subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout)


def add_arguments(parser):
    add_folder(parser)


def run(arguments):
    modules = [spirv for _, spirv in modules_in(arguments)]
    outputs = {name: [peer_output(each, *flags) for each in modules] for name, flags in THEIRS.items()}
    for name, flags in OURS.items():
        if any(found := our_outputs(modules, flags)):
            outputs[name] = found
        else:
            print(f"{name}: refused")
    counted = [row for row in zip(*outputs.values(), strict=True) if all(row)] or sys.exit("no module counts")
    joined = dict(zip(outputs, map(b"".join, zip(*counted, strict=True)), strict=True))
    sizes = {name: compressed_size(data) for name, data in joined.items()}
    peer = min(sizes[name] for name, flags in THEIRS.items() if CANONICALIZE in flags)
    print(f"{len(counted):,} of {len(modules):,} modules")
    for name, size in sizes.items():
        print(f"{name}: {len(joined[name]):,} B, compressed {size:,} B, {size / peer:.3f} of the peer")
