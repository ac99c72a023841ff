"""One way to make a module smaller. Unlike a pass, it is free to change what the module does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from spirvkit._internal.ir.module import Module


@dataclass(frozen=True)
class Reduction:
    """`sites` lists where it applies, always in the same order. `apply` takes any run of those."""

    name: str
    sites: Callable[[Module], Sequence[Any]]
    apply: Callable[[Module, Sequence[Any]], None]
