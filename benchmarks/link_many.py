"""Link generated modules with spirvkit and with spirv-link: CPU time with start-up, memory and output size.

    python benchmarks/link_many.py [COUNT ...]

Each module exports one function, imports two others, and has a struct and constants of its own.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from spirvkit.build import ModuleBuilder, array, struct, u32, vector

STATE = struct(total=u32, lanes=vector(u32, 4), history=array(u32, 4))


def generate(number, count):
    """The modules call each other as a binary tree, whose root also has the entry point."""
    module = ModuleBuilder()
    f = module.function(f"step{number}", [STATE], STATE, export=True)
    state = f.parameters[0]
    for child in range(2 * number + 1, min(2 * number + 3, count)):
        state = f.call(module.import_function(f"step{child}", [STATE], STATE), state)
    total, lanes, history = state
    for round_number in range(8):
        total = (total ^ history[round_number % 4]) * (2 * (8 * number + round_number) + 1) + lanes[0]
    f.ret(f.construct(STATE, total, lanes + number, history))
    if number == 0:
        data = module.storage_buffer(STATE, binding=0)
        main = module.compute("main")
        main.store(data, main.call(f, main.load(data)))
    return module.to_bytes()


def measure(command, output):
    process = subprocess.Popen([*command, "-o", output])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    subprocess.run(["spirv-val", output], check=True)
    seconds = usage.ru_utime + usage.ru_stime
    return f"{seconds:7.2f} s {usage.ru_maxrss / 1024:6.0f} MiB {output.stat().st_size:11,} B"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("counts", nargs="*", type=int, default=[250, 500, 1000, 2000], metavar="COUNT")
    print(f"{'modules':>7}  {'spirvkit link':>34}  {'spirv-link':>34}")
    for count in parser.parse_args().counts:
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.spv") for number in range(count)]
            for number, path in enumerate(paths):
                path.write_bytes(generate(number, count))
            ours = measure([sys.executable, "-m", "spirvkit", "link", "-q", *paths], Path(folder, "ours"))
            theirs = measure(["spirv-link", *paths], Path(folder, "theirs"))
        print(f"{count:7}  {ours}  {theirs}", flush=True)


if __name__ == "__main__":
    main()
