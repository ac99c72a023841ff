"""Cut each Vulkan module of a folder in two at a function, link the halves, and compare with the original.

    python benchmarks/link_halves.py FOLDER

Needs spirv-val on the path, and a Vulkan driver.
"""

import argparse
import functools
from pathlib import Path

import spirvkit
from judging import judge
from spirvkit._internal.analysis import calls
from spirvkit._internal.binary.reader import read
from spirvkit._internal.binary.writer import write
from spirvkit._internal.context import Context
from spirvkit._internal.link.symbols import drop_exports
from spirvkit._internal.optimize.cleanup.dce import remove_dead_globals
from spirvkit._internal.options import Options
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import op, strings
from spirvkit._internal.spec.enums import Capability, Decoration, LinkageType
from tally import Tally


def halves(spirv, import_resources):
    """The module without its largest callee, and that callee as a library; None if there is no call.

    The library imports its variables or, without `import_resources`, declares those with a binding
    itself. Its types lose their names, so that only their structure can match.
    """
    program, library = read(spirv), read(spirv)
    called = {callee for function in program.functions for callee in calls.callees(function) if callee.blocks}
    if not (called and program.entry_points):
        return None
    position = max(
        (n for n, each in enumerate(program.functions) if each in called),
        key=lambda n: len(program.functions[n].instructions()),
    )
    drop_exports(library)
    _mark(program, program.functions[position], "cut", LinkageType.Import)
    program.functions[position].blocks = []
    program.functions[position].variables = []
    _mark(library, library.functions[position], "cut", LinkageType.Export)
    for number, (exported, imported) in enumerate(zip(program.variables(), library.variables(), strict=True)):
        if import_resources or not exported.has(Decoration.Binding):
            _mark(program, exported, f"variable {number}", LinkageType.Export)
            _mark(library, imported, f"variable {number}", LinkageType.Import)
            imported.operands = [] if imported.op == op.Variable else imported.operands
    library.entry_points = []
    for each in library.globals:
        if each.op == op.TypeStruct:
            each.name = each.member_names = None
    remove_dead_globals(library, Context(Options(), Report()))
    return write(program), write(library)


def _mark(module, symbol, name, linkage):
    module.require(Capability.Linkage)
    symbol.decorate(Decoration.LinkageAttributes, *strings.encode(name), linkage)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    with spirvkit.Verifier() as verifier:
        tally = Tally()
        for number, path in enumerate(sorted(parser.parse_args().folder.rglob("*.spv"))):
            original = path.read_bytes()
            if parts := halves(original, import_resources=number % 2 == 0):
                judge(tally, verifier, path.name, original, functools.partial(spirvkit.link, parts))
    tally.show()


if __name__ == "__main__":
    main()
