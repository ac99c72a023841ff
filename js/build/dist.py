"""The files of the npm package that are made from the Python sources."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from archives import archives

from spirvkit import __version__
from spirvkit._internal.base.conforming import choices_of, shape_of
from spirvkit._internal.config.fields import Binding
from spirvkit._internal.config.options import Options
from spirvkit._internal.tools.serving import ABSENT_OPTIONS

JS = Path(__file__).parent.parent
DIST = JS / "dist"
HOST = JS.parent / "src" / "spirvkit" / "host"
# Only the value of a constant may be a float, and only that may need 64 bits.
SCALARS = {bool: "boolean", int: "number", float: "bigint", str: "string", Binding: "`${number}:${number}`"}


def write(runtime):
    """`runtime` is the JSON that describes this Pyodide."""
    standard, ours = archives()
    (DIST / "stdlib.zip").write_bytes(standard)
    (DIST / "spirvkit.bin").write_bytes(ours)
    facts = {"version": __version__, "build": hashlib.sha256(ours).hexdigest()[:16]}
    facts["runtime"] = json.loads(runtime)
    lines = [f"export const {name} = {json.dumps(value)};\n" for name, value in facts.items()]
    (DIST / "facts.js").write_text("".join(lines))
    (DIST / "index.d.ts").write_text((JS / "src" / "index.d.ts").read_text() + _declared_options())
    for path in [*HOST.iterdir(), JS.parent / "LICENSE", JS.parent / "NOTICE"]:
        shutil.copyfile(path, DIST / path.name)

    # npm wants the version written out. It is only ever a copy of `__version__`.
    description = json.loads((JS / "package.json").read_text())
    if description["version"] != __version__:
        (JS / "package.json").write_text(json.dumps(description | {"version": __version__}, indent=2) + "\n")


def _declared_options():
    fields = [each for each in Options._fields.values() if each.name not in [*ABSENT_OPTIONS, "emit"]]
    members = [f"  /** {each.meaning} */\n  {each.name}?: {_type_of(each.hint)};\n" for each in fields]
    return f"\nexport interface Options<Emit extends Format = Format> {{\n{''.join(members)}}}\n"


def _type_of(hint):
    """As a manifest spells it."""
    types = []
    for choice in choices_of(hint):
        shape, parts = shape_of(choice), get_args(choice)
        if shape is Mapping:
            types.append(f"Record<{_type_of(parts[0])}, {_type_of(parts[1])}>")
        elif shape is Sequence:
            types.append(f"readonly ({_type_of(parts[0])})[]")
        elif choice in SCALARS:
            types.append(SCALARS[choice])
    return " | ".join(types)
