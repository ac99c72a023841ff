"""Inputs and outputs. The path `-` is standard input or output."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from spirvkit._internal.base.errors import Error, UsageError, about, error_for, named
from spirvkit._internal.base.files import cannot_write, start_of, write_together
from spirvkit._internal.cli.console import discard, printable
from spirvkit._internal.config.options import OUTPUT_SUFFIXES
from spirvkit._internal.driver.destinations import STANDARD_STREAM as STANDARD_STREAM
from spirvkit._internal.driver.destinations import Destinations, is_binary_file
from spirvkit._internal.formats.binary import limits
from spirvkit._internal.formats.text.loading import binary_of


def display_name(path: str, direction: str = "input") -> str:
    return f"standard {direction}" if path == STANDARD_STREAM else path


def read_input(path: str) -> bytes:
    """Stops one byte past the size limit, so that an endless input is refused like a large one."""
    if path == STANDARD_STREAM and sys.stdin.isatty():
        raise UsageError("name an input file, or pipe one in")
    try:
        if path == STANDARD_STREAM:
            return sys.stdin.buffer.read(limits.INPUT_BYTES + 1)
        return start_of(path, limits.INPUT_BYTES + 1)
    except OSError as error:
        raise Error(f"{display_name(path)}: cannot read: {error.strerror}") from None


@contextmanager
def opened(path: str) -> Iterator[bytes]:
    """The bytes of a file. Whatever goes wrong in the block is an error with its name."""
    source = read_input(path)
    try:
        yield source
    except Exception as fault:
        raise named(display_name(path), error_for(fault)) from None


@contextmanager
def opened_module(path: str) -> Iterator[bytes]:
    """Likewise the binary of a module. If the file is assembly, errors get its lines too."""
    with opened(path) as source, binary_of(source) as data:
        yield data


def check_output(source: str, output: str) -> None:
    """For a command that makes one kind of file of another."""
    Destinations([source]).claim(output, "the output")


def claim_side_files(destinations: Destinations, report: str | None, page: str | None = None) -> None:
    """A forgotten value would make the next module on the line the report, and replace it."""
    for flag, path in (("--report", report), ("--explain", page)):
        if path is not None:
            if is_module_name(path) or (path != STANDARD_STREAM and is_binary_file(path)):
                raise UsageError(f"{flag} needs a file of its own, not {path}")
            with about(f"{flag} needs a file of its own"):
                destinations.claim(path, f"the file of {flag}")


def write_outputs(
    files: Mapping[str, bytes], make_folders: bool = False, only_if_changed: bool = False
) -> None:
    """Either all files are replaced as a whole, or all are left as they were."""
    if STANDARD_STREAM in files:  # which is never one of several
        _write_standard_output(files[STANDARD_STREAM])
        return
    try:
        write_together(files, make_folders, only_if_changed)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(error) from None


def write_output(path: str, data: bytes, make_folders: bool = False) -> None:
    write_outputs({path: data}, make_folders)


def write_text(path: str, text: str) -> None:
    write_output(path, text.encode("utf-8", "surrogateescape"))


def print_lines(lines: list[str]) -> None:
    """On standard output, whatever names from a shader they hold."""
    write_text(STANDARD_STREAM, "".join(printable(line) + "\n" for line in lines))


def modules_in(folder: str) -> list[str]:
    """The modules at any depth, relative and sorted. Assembly beside its own binary is left out."""

    def refuse(error: OSError) -> None:
        raise Error(f"{error.filename}: cannot read: {error.strerror}")

    found: set[str] = set()
    for parent, _, names in os.walk(folder, onerror=refuse):
        within = os.path.join(parent, "").removeprefix(os.path.join(folder, ""))
        found.update([within + name for name in names if is_module_name(name)])
    return sorted(path for path in found if (name := binary_name(path)) == path or name not in found)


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
    return path[: -len(".spvasm")] + ".spv" if path.lower().endswith(".spvasm") else path


def output_name(path: str, emit: str) -> str:
    """What an input is called in the folder of outputs."""
    if emit == "spirv":
        return binary_name(path)
    return (os.path.splitext(path)[0] if is_module_name(path) else path) + OUTPUT_SUFFIXES[emit]


def _write_standard_output(data: bytes) -> None:
    rest = memoryview(data)
    with printing():
        while rest:  # under `python -u` a write may be partial
            rest = rest[sys.stdout.buffer.write(rest) :]


@contextmanager
def printing() -> Iterator[None]:
    """For a block that writes to standard output, which may be closed or full."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except OSError as error:
        discard(sys.stdout)
        if isinstance(error, BrokenPipeError):
            raise
        raise Error(f"standard output: cannot write: {error.strerror}") from None
