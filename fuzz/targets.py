"""What is fuzzed. A target may refuse its input; anything else that it raises is a finding."""

import zlib

import spirvkit
from spirvkit import Error, InternalError, Options
from spirvkit._internal.check.ir import validate
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.words import unpack
from spirvkit._internal.formats.text.disassembler import disassemble
from spirvkit._internal.formats.text.listing import list_instructions
from spirvkit._internal.formats.text.loading import in_source_terms, to_binary
from spirvkit._internal.tools.explain.graph import graphs_of, to_graphviz

OPTION_SETS = [
    Options(),
    Options(level="O0"),
    Options(level="Os", strip_debug=True, strip_nonsemantic=True, freeze_spec_constants=True),
    Options(target_env="vulkan1.0", abort_strategy="debug-printf+inputs+backtrace"),
    Options(target_env="webgpu", storage_format="rgba8", abort_strategy="buffer"),
    Options(level="O0", target_env="webgpu", storage_format="rgba8"),
    Options(emit="wgsl", storage_format="rgba8", array_size=2, fit_limits=True),
    Options(emit="wgsl", level="Os", strip_debug=True, storage_format="rgba8", flip_y=True),
    Options(emit="wgsl", level="O0", storage_format="rgba8"),
    Options(
        target_env="vulkan1.2", fast_math=True, emulate=["int8", "int16", "int64"], compact_bindings=True
    ),
]


def attempt(action):
    try:
        action()
    except InternalError:
        raise
    except Error:
        pass


def fuzz_reader(data):
    attempt(lambda: validate(read(data)))
    if zlib.crc32(data) % 4 == 0:  # the text tools are several times slower than the reader
        attempt(lambda: disassemble(data, colour=True))
        attempt(lambda: to_graphviz(graphs_of(list_instructions(unpack(data)), str), with_code=True))


def fuzz_assembler(data):
    attempt(lambda: disassemble(to_binary(data)))
    attempt(lambda: read(to_binary(data)))
    attempt(lambda: in_source_terms(Error("word 5: %1"), data))


def fuzz_pipeline(data):
    """The generator word of the header picks the options, so that a saved input holds them."""
    options = OPTION_SETS[int.from_bytes(data[8:12], "little") % len(OPTION_SETS)]
    attempt(lambda: spirvkit.optimize(data, options))
    if zlib.crc32(data) % 4 == 0:
        attempt(lambda: spirvkit.reflect(data))
        attempt(lambda: spirvkit.link([data], allow_partial_linkage=True))


TARGETS = {"reader": fuzz_reader, "assembler": fuzz_assembler, "pipeline": fuzz_pipeline}
