"""spirvkit as bytecode, and the part of the standard library that it needs.

Compiling at each start would take four times as long. Without line tables, docstrings and signatures, the
bytecode is little larger than the source.
"""

import ast
import io
import marshal
import sys
import zipfile
import zlib
from importlib import import_module
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from types import CodeType

import spirvkit

SOURCES = Path(spirvkit.__file__).parent.parent
# All that these import is packed. Passes and rules are found by name, so each of them is listed.
ROOTS = ("tools/serving.py", "passes/**/*.py", "check/**/*.py")
# Imported only for what a page cannot do: start processes, and run shaders on a driver.
NEVER_REACHED = {
    *("multiprocessing", "spirvkit._internal.api", "spirvkit._internal.base.workers"),
    *("spirvkit._internal.driver.validating", "spirvkit._internal.driver.verifying"),
}
# What the standard library imports only when it is called.
LATE_IMPORTS = (
    *("encodings.ascii", "encodings.cp437", "encodings.latin_1", "encodings.utf_8_sig"),
    *("importlib.readers", "importlib.resources._adapters"),
)


def archives():
    """Pyodide wants the library as a plain zip. Ours is compressed as a whole, which is a quarter smaller."""
    ours, imported = {}, set()
    waiting = [path for pattern in ROOTS for path in SOURCES.glob(f"spirvkit/_internal/{pattern}")]
    while waiting:
        path = waiting.pop()
        name = path.relative_to(SOURCES).as_posix()
        if name + "c" in ours:
            continue
        tree = ast.parse(path.read_bytes())
        if ast.get_docstring(tree, clean=False):
            del tree.body[0]
        names = {path.parent.relative_to(SOURCES).as_posix().replace("/", ".")}
        for statement in _statements(tree):
            names.update(_imported_by(statement))
            _trim(statement)
        waiting += [each for new in names - imported for each in _files_of(new)]
        imported |= names
        ours[name + "c"] = _bytecode(name, tree, optimize=0)
    ours |= {
        each.relative_to(SOURCES).as_posix(): each.read_bytes() for each in SOURCES.glob("spirvkit/host/*")
    }
    library = _zipped(_standard_library(imported), zipfile.ZIP_DEFLATED)
    return library, zlib.compress(_zipped(ours, zipfile.ZIP_STORED))


def _files_of(module):
    """Its own and those of the packages around it, if it is one of ours."""
    path = Path(*module.split("."))
    candidates = [path.with_suffix(".py"), *[each / "__init__.py" for each in (path, *path.parents)]]
    return [SOURCES / each for each in candidates if (SOURCES / each).is_file()]


def _zipped(files, method):
    with io.BytesIO() as data:
        with zipfile.ZipFile(data, "w") as made:
            for name, contents in sorted(files.items()):
                made.writestr(zipfile.ZipInfo(name), contents, method)
        return data.getvalue()


def _statements(tree):
    waiting = list(tree.body)
    while waiting:
        yield (statement := waiting.pop())
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            waiting += getattr(statement, field, [])


def _imported_by(statement):
    """A name after `from ... import` may be that of a module."""
    if isinstance(statement, ast.Import):
        return {each.name for each in statement.names} - NEVER_REACHED
    if not isinstance(statement, ast.ImportFrom) or statement.module in NEVER_REACHED:
        return set()
    ours = statement.names if statement.module.startswith("spirvkit") else []
    return {statement.module, *[f"{statement.module}.{each.name}" for each in ours]} - NEVER_REACHED


def _trim(statement):
    """Asserts stay. Each annotated function would have a second one, which gives its annotations."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        statement.value.value = None  # a docstring
    elif isinstance(statement, ast.FunctionDef):
        statement.returns, given = None, statement.args
        for each in filter(
            None, [*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg]
        ):
            each.annotation = None


def _standard_library(imported):
    """What Pyodide has loaded to start, and all that those names bring in."""
    for name in [*sorted(imported), *LATE_IMPORTS]:
        if name.partition(".")[0] in sys.stdlib_module_names:
            import_module(name)
    (path,) = [each for each in sys.path if each.endswith(".zip")]
    loaded = {getattr(each, "__file__", None) for each in sys.modules.values()}
    with zipfile.ZipFile(path) as whole:
        names = [each for each in sorted(whole.namelist()) if f"{path}/{each}" in loaded]
        return {each + "c": _bytecode(each, whole.read(each), optimize=2) for each in names}


def _bytecode(name, source, optimize):
    """A header of zeros names no source to compare with."""
    code = compile(source, name, "exec", dont_inherit=True, optimize=optimize)
    return MAGIC_NUMBER + bytes(12) + marshal.dumps(_without_lines(code))


def _without_lines(code):
    inner = [_without_lines(each) if isinstance(each, CodeType) else each for each in code.co_consts]
    return code.replace(co_consts=tuple(inner), co_linetable=b"", co_firstlineno=1)
