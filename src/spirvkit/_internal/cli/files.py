"""Inputs and outputs. The path `-` is standard input or output."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from spirvkit._internal.atomic import write_atomically
from spirvkit._internal.binary import limits
from spirvkit._internal.cli.console import printable
from spirvkit._internal.errors import Error, UsageError, about, error_for
from spirvkit._internal.options import OUTPUT_SUFFIXES
from spirvkit._internal.text.loading import binary_of

STANDARD_STREAM = "-"


def display_name(path: str) -> str:
    return "standard input" if path == STANDARD_STREAM else path


def read_input(path: str) -> bytes:
    """Stops one byte past the size limit, so that an endless input is refused like a large one."""
    if path == STANDARD_STREAM and sys.stdin.isatty():
        raise UsageError("name an input file, or pipe one in")
    try:
        if path == STANDARD_STREAM:
            return sys.stdin.buffer.read(limits.INPUT_BYTES + 1)
        with open(path, "rb") as file:
            size = (
                os.fstat(file.fileno()).st_size or limits.INPUT_BYTES
            )  # `read` allocates all it is asked for
            return file.read(min(size, limits.INPUT_BYTES) + 1)
    except OSError as error:
        raise Error(f"{display_name(path)}: cannot read: {error.strerror}") from None


@contextmanager
def opened(path: str) -> Iterator[bytes]:
    """The bytes of a file. Whatever goes wrong in the block is an error with its name."""
    source = read_input(path)
    with about(display_name(path)):
        try:
            yield source
        except Exception as fault:
            raise error_for(fault) from None


@contextmanager
def opened_module(path: str) -> Iterator[bytes]:
    """Likewise the binary of a module. If the file is assembly, errors get its lines too."""
    with opened(path) as source, binary_of(source) as data:
        yield data


def write_output(path: str, data: bytes, make_folders: bool = False, only_if_changed: bool = False) -> None:
    """A file is either replaced as a whole or left as it was."""
    try:
        if path == STANDARD_STREAM:
            _write_standard_output(data)
            return
        folder = os.path.dirname(path) or "."
        if make_folders and not os.path.isdir(folder):
            os.makedirs(folder, exist_ok=True)
        write_atomically(path, data, only_if_changed)
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == STANDARD_STREAM else path
        raise Error(f"{name}: cannot write: {error.strerror}") from None


def write_text(path: str, text: str) -> None:
    write_output(path, text.encode("utf-8", "surrogateescape"))


def print_lines(lines: list[str]) -> None:
    """On standard output, whatever names from a shader they hold."""
    write_text(STANDARD_STREAM, "".join(printable(line) + "\n" for line in lines))


def modules_in(folder: str) -> list[str]:
    """The modules at any depth, relative and sorted. Assembly beside its own binary is left out."""

    def refuse(error: OSError) -> None:
        raise Error(f"{error.filename}: cannot read: {error.strerror}")

    found = {
        os.path.join(parent, name).removeprefix(os.path.join(folder, ""))
        for parent, _, names in os.walk(folder, onerror=refuse)
        for name in names
        if is_module_name(name)
    }
    return sorted(path for path in found if binary_name(path) == path or binary_name(path) not in found)


def some_modules_in(folder: str, out_dir: str | None = None) -> list[str]:
    """At least one, and none of the earlier outputs of an `out_dir` that lies inside the folder."""
    names = modules_in(folder)
    if out_dir is not None:
        inner, outer = (os.path.join(os.path.realpath(path), "") for path in (out_dir, folder))
        names = [name for name in names if inner == outer or not name.startswith(inner.removeprefix(outer))]
    if not names:
        raise Error(f"{folder}: the folder has no .spv or .spvasm files")
    return names


def is_module_name(path: str) -> bool:
    return path.lower().endswith((".spv", ".spvasm"))


def binary_name(path: str) -> str:
    stem, suffix = os.path.splitext(path)
    return stem + ".spv" if suffix.lower() == ".spvasm" else path


def output_name(path: str, emit: str) -> str:
    """What an input is called in the folder of outputs."""
    if emit == "spirv":
        return binary_name(path)
    return (os.path.splitext(path)[0] if is_module_name(path) else path) + OUTPUT_SUFFIXES[emit]


def _write_standard_output(data: bytes) -> None:
    rest = memoryview(data)
    while rest:  # under `python -u` a write may be partial
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()
