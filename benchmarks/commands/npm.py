"""The npm package, installed from its tarball: its size, its times, and whether it writes our text.

A module counts as the same if the package and the command write the same WGSL, or refuse it with the same
codes. In Node the times are CPU time of all threads. In Chromium they are by the clock.
"""

import gzip
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.arguments import add_folder, comma_list, paths_in
from testkit import npm
from testkit.chromium import posted_by_page

IN_NODE = """import { readFile } from "node:fs/promises";
import { measure } from "./measure.mjs";
const now = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;
console.log(JSON.stringify(await measure(COUNT, (name) => readFile(`public/${name}`), now)));"""
IN_PAGE = """<script type="module">
import { measure } from "./measure.mjs";
const read = async (name) => (await fetch(name)).arrayBuffer();
const found = await measure(COUNT, read, () => performance.now());
fetch("/", { method: "POST", body: JSON.stringify(found) });
</script>"""


def add_arguments(parser):
    add_folder(parser)
    parser.add_argument("--hosts", type=comma_list, default=["node", "chromium"], metavar="node,chromium")


def run(arguments):
    paths = paths_in(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        site = npm.install(Path(scratch))
        (site / "public").mkdir()
        for number, path in enumerate(paths):
            shutil.copyfile(arguments.folder / path, site / "public" / f"{number}.spv")
        shutil.copyfile(Path(__file__).with_suffix(".mjs"), site / "measure.mjs")
        for name, text in {"main.mjs": IN_NODE, "index.html": IN_PAGE}.items():
            (site / name).write_text(text.replace("COUNT", str(len(paths))))
        page = npm.build_page(site)
        download = sum(len(gzip.compress(each.read_bytes(), 6)) for each in (page / "assets").iterdir())
        print(f"tarball: {npm.tarball().stat().st_size / 1e6:.1f} MB")
        print(f"download: {download / 1e6:.1f} MB with gzip")

        expected, is_same = by_the_command(site, len(paths)), True
        for host in arguments.hosts:
            found = npm.node(site, "main.mjs") if host == "node" else posted_by_page(page, timeout=3600)
            is_same &= compare(host, json.loads(found), expected, paths)
    return 0 if is_same else 1


def by_the_command(site, count):
    """For each module, its WGSL or the codes of its refusal."""
    flags = ["-q", "--emit", "wgsl", "--storage-format", "rgba8", "--out-dir", "out", "--report", "out.json"]
    inputs = [f"public/{number}.spv" for number in range(count)]
    subprocess.run([sys.executable, "-m", "spirvkit", "opt", *inputs, *flags], cwd=site, capture_output=True)
    return [
        (site / each["output"]).read_bytes().decode()
        if each["output"]
        else [it["code"] for it in each["diagnostics"]]
        for each in json.loads((site / "out.json").read_text())["modules"]
    ]


def compare(host, found, expected, paths):
    same = []
    for path, ours, theirs in zip(paths, found["outcomes"], expected, strict=True):
        if ours == theirs:
            same.append(ours)
        else:
            print(f"differs in {host}: {path}")
    written = sum(isinstance(each, str) for each in same)
    print(f"same in {host}: {len(same)} of {len(paths)}, of which {written} are WGSL")
    first, *rest = found["times"]
    print(f"  start: {found['start']:.0f} ms; the first module: {first:.0f} ms")
    print(f"  from the cache: {found['again']:.1f} ms for each")
    if rest:
        print(f"  other modules: {median(rest):.0f} ms at the median, {max(rest):.0f} ms at most")
    return len(same) == len(paths)
