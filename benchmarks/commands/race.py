"""CPU time of a whole set: our command with -j 1, beside spirv-opt -O as a library in one process.

Both read and write the files, neither validates, and only modules that both accept count. Our time includes
starting Python; the library's does not, though its memory does. The best of the alternating turns counts.

The parts are:
  optimize   the race at -O
  wgsl       the race to WebGPU. naga only reads the peer's output, so the peer's whole route costs more
  processes  one process for each file, for both programs
  jobs       -j 2 against -j 1, by the clock
  io         reading and writing alone
"""

import gc
import itertools
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import spirvkit
from benchmarks import peer_library
from benchmarks.arguments import add_folder, paths_in, sample
from benchmarks.measuring import Cost, describe_build, in_own_process, in_turns, measure, our_command
from benchmarks.peer import peer_command
from testkit.tools import TOOLS

PEER = "spirv-opt -O, as a library"
WEBGPU = ["--target-env", "webgpu", "--storage-format", "rgba8", "--feature", "tint"]
BATCH_COPIES = 8  # so that starting the workers does not decide the result


class Race:
    def __init__(self, arguments, scratch):
        self._arguments = arguments
        self._folders = (scratch / str(number) for number in itertools.count())
        given = self._folder_of(arguments.folder / each for each in paths_in(arguments))
        self._inputs = self._accepted(given, partial(self._library, given), partial(self._trial, given))

    def optimize(self):
        print(f"\n{len(self._files()):,} modules at -O:")
        self._show(self._inputs, {"spirvkit -O": []})

    def wgsl(self):
        webgpu = WEBGPU + shlex.split(self._arguments.webgpu_flags)
        routes = {"spirvkit, to SPIR-V for WebGPU": webgpu, "spirvkit, to WGSL": [*webgpu, "--emit", "wgsl"]}
        trials = [partial(self._trial, self._inputs, *flags) for flags in routes.values()]
        inputs = self._accepted(self._inputs, *trials)
        print(f"\n{len(list(inputs.iterdir())):,} modules that give WGSL:")
        self._show(inputs, {"spirvkit -O": []} | routes)
        self._library(inputs, optimized := next(self._folders))
        print(f"  naga, reading only: {in_own_process(naga_seconds, optimized):.2f} s")

    def processes(self):
        paths, output = sample(self._files(), self._arguments.processes), next(self._folders)

        def each_alone(command):
            cpu, wall, peak = zip(*[measure(*command("-O", it, "-o", output)) for it in paths], strict=True)
            return Cost(sum(cpu), sum(wall), max(peak))

        runs = {"spirvkit": partial(each_alone, our_command), "spirv-opt": partial(each_alone, peer_command)}
        print(f"\nOne process for each of {len(paths):,} files:")
        for name, costs in in_turns(runs, self._arguments.turns).items():
            print(f"  {name}: {min(costs)}, {1000 * min(costs).cpu_seconds / len(paths):.1f} ms a file")

    def jobs(self):
        batch = self._folder_of(self._files() * BATCH_COPIES)
        runs = {jobs: partial(self._timed, self._ours, batch, "-j", jobs) for jobs in "12"}
        one, two = (
            min(it.wall_seconds for it in each) for each in in_turns(runs, self._arguments.turns).values()
        )
        print(f"\n{BATCH_COPIES} copies of the set, by the clock:")
        print(f"  -j 1: {one:.2f} s; -j 2: {two:.2f} s, {one / two:.2f} times as fast")

    def io(self):
        print(f"\nReading and writing: {in_own_process(io_microseconds, self._inputs):.2f} µs an instruction")

    def _show(self, inputs, routes):
        runs = {
            name: partial(self._timed, self._ours, inputs, "-j", "1", *flags)
            for name, flags in routes.items()
        }
        runs[PEER] = partial(self._timed, self._library, inputs)
        best = {name: min(costs) for name, costs in in_turns(runs, self._arguments.turns).items()}
        for name in routes:
            print(
                f"  {name}: {best[name]}, {best[PEER].cpu_seconds / best[name].cpu_seconds:.2f} times as fast"
            )
        print(f"  {PEER}: {best[PEER]}")

    def _timed(self, run, inputs, *flags):
        cost = run(inputs, outputs := next(self._folders), *flags)
        shutil.rmtree(outputs)
        return cost

    def _ours(self, inputs, outputs, *flags):
        return measure(*our_command(*flags, inputs, "--out-dir", outputs))

    def _library(self, inputs, outputs):
        with tempfile.TemporaryFile() as printed:
            script = [sys.executable, "-I", "-S", peer_library.__file__]
            cost = measure(*script, self._arguments.library, inputs, outputs, stdout=printed)
            printed.seek(0)
            return cost._replace(cpu_seconds=float(printed.read()))

    def _accepted(self, inputs, *trials):
        """A folder of the modules for which each trial writes an output. The trials also warm the caches."""
        paths = sorted(inputs.iterdir())
        for trial in trials:
            trial(outputs=(outputs := next(self._folders)))
            written = {each.stem for each in outputs.glob("*")}
            paths = [each for each in paths if each.stem in written]
        return self._folder_of(paths or sys.exit("every module was refused"))

    def _trial(self, inputs, *flags, outputs):
        done = subprocess.run(
            our_command(*flags, inputs, "--out-dir", outputs), capture_output=True, text=True
        )
        if not any(outputs.glob("*")):
            sys.exit(done.stderr)

    def _files(self):
        return sorted(self._inputs.iterdir())

    def _folder_of(self, paths):
        folder = next(self._folders)
        folder.mkdir()
        for number, path in enumerate(paths):
            shutil.copyfile(path, folder / f"{number:06}.spv")
        return folder


def naga_seconds(folder):
    import wgpu

    device = wgpu.utils.get_default_device()
    modules = [path.read_bytes() for path in folder.iterdir()]
    start = time.process_time()
    for module in modules:
        with suppress(wgpu.GPUError):
            device.create_shader_module(code=module)
    return time.process_time() - start


def io_microseconds(folder):
    """Freeing the memory included."""
    from benchmarks.modules import instruction_count

    modules, options = [path.read_bytes() for path in folder.iterdir()], spirvkit.Options(level="O0")
    start = time.process_time()
    for module in modules:
        spirvkit.optimize(module, options)
    gc.collect()
    return (time.process_time() - start) * 1e6 / sum(map(instruction_count, modules))


PARTS = {each.__name__: each for each in (Race.optimize, Race.wgsl, Race.processes, Race.jobs, Race.io)}


def add_arguments(parser):
    add_folder(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["optimize", "wgsl", "processes"])
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--processes", type=int, default=50, metavar="N", help="the files of that part")
    parser.add_argument("--webgpu-flags", default="", metavar="FLAGS", help="such as ='--allow CODE'")
    parser.add_argument("--library", type=Path, default=TOOLS / "lib" / "libSPIRV-Tools-opt.so")


def run(arguments):
    print(describe_build())
    with tempfile.TemporaryDirectory() as scratch:
        race = Race(arguments, Path(scratch))
        for part in arguments.parts:
            PARTS[part](race)
