"""Modules to link: a real one cut in two, and generated ones by the thousand."""

from spirvkit._internal.analysis import calls
from spirvkit._internal.config.options import Options
from spirvkit._internal.context import Context
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.link.symbols import drop_exports
from spirvkit._internal.passes.optimize.cleanup.dce import remove_dead_globals
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import op, strings
from spirvkit._internal.spec.enums import Capability, Decoration, LinkageType
from spirvkit.build import ModuleBuilder, array, struct, u32, vector

STATE = struct(total=u32, lanes=vector(u32, 4), history=array(u32, 4))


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
