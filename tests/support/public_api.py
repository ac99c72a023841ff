"""Describes the public API, and compares it with the listing in tests/public/api.txt.

To list what you have added:  python tests/support/public_api.py
"""

import ast
import contextlib
import dataclasses
import inspect
import io
import pkgutil
import re
import sys
from importlib import import_module
from pathlib import Path

import spirvkit
from spirvkit import build, passes
from spirvkit._internal import api, cli
from spirvkit._internal.cli import spirv_opt
from spirvkit._internal.cli.parser import Parser

ROOT = Path(__file__).resolve().parents[2]
LISTING = ROOT / "tests" / "public" / "api.txt"
UPDATE = "python tests/support/public_api.py"

# Classes that users make themselves, besides dataclasses and tuples.
_CONSTRUCTED = ("Builder", "Dominators", "TypeConverter", "ModuleBuilder", "Options", "Report", "Verifier")
_OPERATORS = """add sub mul truediv mod and or xor lshift rshift radd rsub rmul rtruediv rmod rand ror rxor
    rlshift rrshift neg invert eq ne lt le gt ge matmul getitem iter bool enter exit"""
_SPECIAL = [f"__{name}__" for name in _OPERATORS.split()]
# Of these classes only some members are public. docs/python-api.md has those of `spirvkit.passes`.
_PARTLY_PUBLIC = {
    "Callee": [],
    "FunctionBuilder": ["parameters", *[name for name in dir(build.FunctionBuilder) if name[0] != "_"]],
    "Image": [],
    "Label": [],
    "Place": ["type", "__getitem__", "__iter__"],
    "Report": [*spirvkit.Report().to_dict(), "from_dict", "to_dict", "warn"],
    "Sampler": [],
    "Type": [],
    "Value": ["type", *_SPECIAL],
    "Verifier": ["close", "device", "messages", "verify", "verify_picture", *_SPECIAL],
}


def current():
    """Each public name, with its signature, or with words that say what it is."""
    found = dict(_command_line())
    instances = _instances()
    # The package loads its names on first use, so each that it could load is tried.
    reachable = {*vars(spirvkit), *vars(api), *spirvkit.__all__}
    names = [name for name in reachable if name[0] != "_" and hasattr(spirvkit, name)]
    for module, exported in ((spirvkit, names), (build, build.__all__), (passes, passes.__all__)):
        for name in exported:
            found.update(_describe(f"{module.__name__}.{name}", getattr(module, name), instances))
    for module in pkgutil.iter_modules(spirvkit.__path__):
        if module.name[0] != "_":
            found[f"spirvkit.{module.name}"] = "module"
    found["spirvkit.__all__"] = " ".join(sorted(spirvkit.__all__))
    found["spirvkit.__version__"] = type(spirvkit.__version__).__name__
    return found


def listed():
    return dict(line.split(": ", 1) for line in LISTING.read_text().splitlines() if line[0] != "#")


def breaks(old, new):
    """What a program that was written for `old` would miss in `new`."""
    return [
        f"{name} was `{was}`, and is " + (f"`{new[name]}`" if name in new else "gone")
        for name, was in old.items()
        if name not in new or not _serves(was, new[name])
    ]


def additions(old, new):
    return [
        name for name, now in new.items() if name not in old or (now != old[name] and _serves(old[name], now))
    ]


def _serves(was, now):
    if was[0] != "(" or now[0] != "(":
        return set(was.split()) <= set(now.split())
    old, new = _parameters(was), _parameters(now)
    for name, (position, default) in old.items():
        if name not in new or position not in (None, new[name][0]) or default not in (None, new[name][1]):
            return False
    return all(default is not None for name, (_, default) in new.items() if name not in old)


def _parameters(signature):
    """By name, the position (None for a keyword) and the default (None if it is required)."""
    arguments = ast.parse(f"def f{signature}: pass").body[0].args
    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults
    pairs = zip(arguments.args + arguments.kwonlyargs, defaults + arguments.kw_defaults, strict=True)
    found = {
        each.arg: (index if index < len(arguments.args) else None, default and ast.unparse(default))
        for index, (each, default) in enumerate(pairs)
    }
    if arguments.vararg:
        found["*"] = (len(arguments.args), "()")
    if arguments.kwarg:
        found["**"] = (None, "{}")
    return found


def _describe(path, value, instances):
    if value is passes.op:
        yield path, _constants(value)
    elif value is passes.enums:
        yield from (
            (f"{path}.{name}", _constants(each)) for name, each in vars(value).items() if type(each) is type
        )
    elif inspect.ismodule(value):
        yield path, "module"
    elif inspect.isclass(value):
        yield from _describe_class(path, value, instances)
    else:
        yield path, _signature(value) if callable(value) else "constant"


def _describe_class(path, cls, instances):
    if issubclass(cls, Exception):
        yield path, " ".join(base.__name__ for base in cls.__mro__[1:-2])
        return
    is_record = dataclasses.is_dataclass(cls) and cls.__name__ not in _PARTLY_PUBLIC
    is_tuple = issubclass(cls, tuple)
    yield path, _signature(cls) if is_record or is_tuple or cls.__name__ in _CONSTRUCTED else "class"
    if is_tuple:
        yield f"{path} unpacks to", f"{len(cls._fields)} values"
    instance = instances.get(cls)
    fields = [each.name for each in dataclasses.fields(cls)] if is_record else []
    for name in _members(cls, instance) + fields:
        if name in _SPECIAL:
            if name in vars(cls) and not (is_record and name == "__eq__"):
                yield f"{path}.{name}", "operator"
        elif inspect.isroutine(getattr(cls, name, None)) and not (is_tuple and name in cls._fields):
            yield f"{path}.{name}", _signature(getattr(cls, name))
        elif name in fields or hasattr(cls, name) or hasattr(instance, name):
            yield f"{path}.{name}", "attribute"
    if cls is spirvkit.Reflection:
        for name, part in vars(inspect.getmodule(cls)).items():
            if dataclasses.is_dataclass(part) and part is not cls:
                yield f"{path} part {name}", " ".join(each.name for each in dataclasses.fields(part))


def _members(cls, instance):
    if cls in [getattr(passes, name) for name in passes.__all__]:
        manual = (ROOT / "docs" / "python-api.md").read_text()
        return re.findall(r"`(\w+)", "".join(re.findall(rf"^\| `{cls.__name__}\b.*?\|(.*)", manual, re.M)))
    everything = [name for name in [*vars(cls), *getattr(instance, "__dict__", ())] if name[0] != "_"]
    return _PARTLY_PUBLIC.get(cls.__name__, everything + _SPECIAL)


def _instances():
    """An object of each class that sets its attributes only when it is made."""
    module = build.ModuleBuilder()
    main = module.compute("main")
    place = module.storage_buffer(build.u32, binding=0)
    value = main.load(place)
    found = [main, place, value, spirvkit.Verifier()]

    def look(module, context):
        function = module.functions[0]
        found.extend([module, context, context.options, context.report, module.entry_points[0], function])
        found.extend([function.blocks[0], function.blocks[0].terminator, passes.Builder(module, function)])

    spirvkit.optimize(module.to_bytes(), spirvkit.Options(passes=[look]))
    return {type(each): each for each in found}


def _signature(function):
    """Without annotations, which the compiled build does not keep."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(plain))


def _constants(namespace):
    return " ".join(
        sorted(name for name, value in vars(namespace).items() if type(value) is int and name[0] != "_")
    )


def _command_line():
    for command, (module, _) in cli.COMMANDS.items():
        parser = Parser(command, None, "")
        import_module(f"{cli.__name__}.{module}").configure(parser)
        for flag, argument in parser.flags.items():
            yield f"command {command} {flag}", "takes a value" if argument.takes_value else "switch"
    yield "command opt, flags of spirv-opt", " ".join(sorted(" ".join(spirv_opt.PASS_FLAGS.values()).split()))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        cli.main(["passes"])
    for name in re.findall(r"^([a-z][\w-]*)  ", printed.getvalue(), re.M):
        yield f"pass {name}", "pass"


if __name__ == "__main__":
    present = current()
    if broken := breaks(listed(), present):
        sys.exit("\n".join(["Released programs would break:", *broken]))
    print(*[f"added {name}" for name in additions(listed(), present)], sep="\n")
    lines = [f"{name}: {present[name]}\n" for name in sorted(present)]
    LISTING.write_text(
        f"# The public API. Nothing here may go. To list an addition: {UPDATE}\n" + "".join(lines)
    )
