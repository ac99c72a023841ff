"""The flags that `opt`, `link` and `reduce` share, and the `Options` that they stand for."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TypeVar

from spirvkit._internal.cli import values
from spirvkit._internal.cli.files import STANDARD_STREAM, is_module_name
from spirvkit._internal.cli.own_passes import pass_from
from spirvkit._internal.errors import UsageError
from spirvkit._internal.options import EMULATED, OUTPUT_SUFFIXES, Options
from spirvkit._internal.target import TARGETS

Key = TypeVar("Key")


def declare(parser: ArgumentParser, default_level: str) -> None:
    _declare_optimization(parser, default_level)
    _declare_target(parser)
    _declare_aborts(parser)
    _declare_pipeline(parser)
    _declare_insight(parser)


def declare_transformation(parser: ArgumentParser, default_level: str) -> None:
    """Only the flags that decide what the output is. The others keep their defaults."""
    _declare_optimization(parser, default_level)
    _declare_target(parser)
    _declare_aborts(parser)
    others = ArgumentParser()
    _declare_pipeline(others)
    _declare_insight(others)
    parser.set_defaults(**vars(others.parse_args([])))


def options_from(arguments: Namespace) -> Options:
    emit = _output_format(arguments)
    _check_side_files(arguments)
    formats, sizes = dict(arguments.storage_format), dict(arguments.array_size)
    return Options(
        level=arguments.level,
        passes=arguments.passes and [pass_from(each) for each in arguments.passes],
        strip_debug=arguments.strip_debug,
        strip_nonsemantic=arguments.strip_nonsemantic,
        prune_all_resources=arguments.prune_all_resources,
        preserve_bindings=arguments.preserve_bindings,
        preserve_interface=arguments.preserve_interface,
        preserve_spec_constants=arguments.preserve_spec_constants,
        spec_constants=dict(arguments.set_spec_const),
        freeze_spec_constants=arguments.freeze_spec_const,
        abort_strategy=arguments.abort_strategy,
        abort_binding=arguments.abort_binding,
        target_env=arguments.target_env if arguments.target_env in TARGETS else None,
        uniform_buffer_standard_layout=arguments.uniform_buffer_standard_layout,
        scalar_block_layout=arguments.scalar_block_layout,
        buffer_to_uniform=arguments.buffer_to_uniform,
        max_uniform_size=arguments.max_uniform_size,
        push_constant_binding=arguments.push_constant_binding,
        draw_parameters_binding=arguments.draw_parameters_binding,
        storage_format=formats.pop(None, None),
        storage_formats=formats,
        features=arguments.feature,
        emulate=arguments.emulate,
        fast_math=arguments.fast_math,
        robust_access=arguments.robust_access,
        check_bounds=arguments.check_bounds,
        preserve_members=arguments.preserve_members,
        link_stages=arguments.link_stages,
        pack_varyings=arguments.pack_varyings,
        move_bindings=_once_each("--move-binding", arguments.move_binding),
        move_sets=_once_each("--move-set", arguments.move_set),
        compact_bindings=arguments.compact_bindings,
        rename_entries=_once_each("--rename-entry", arguments.rename_entry),
        flip_y=arguments.flip_y,
        sample_count=arguments.sample_count,
        allow=arguments.allow,
        disable_passes=arguments.disable_pass,
        array_size=sizes.pop(None, None),
        array_sizes=sizes,
        textures=dict(arguments.texture),
        limits=dict(arguments.limit),
        fit_limits=arguments.fit_limits,
        validate=arguments.validate,
        verify=arguments.verify,
        device=arguments.device,
        emit=emit,
    )


def is_pipeline(arguments: Namespace, options: Options) -> bool:
    """Whether the modules must be seen together."""
    return arguments.pipeline or options.link_stages or options.compact_bindings


def for_output(options: Options, path: str) -> Options:
    """A C array is named after its header."""
    return (
        options.replace(symbol=os.path.splitext(path)[0])
        if options.emit == "c" and path != STANDARD_STREAM
        else options
    )


def _once_each(flag: str, pairs: list[tuple[Key, Key]]) -> dict[Key, Key]:
    found = dict(pairs)
    for old, new in pairs:
        if found[old] != new:
            raise UsageError(f"{flag} sends {old!r} to both {new!r} and {found[old]!r}")
    return found


def _output_format(arguments: Namespace) -> str:
    """What `--emit` says, or else the name of the output."""
    suffix = os.path.splitext(arguments.output or "")[1].lower()
    named = next((name for name, each in OUTPUT_SUFFIXES.items() if each == suffix), None)
    if arguments.emit is not None and named not in (None, arguments.emit):
        raise UsageError(f"--emit {arguments.emit} does not go with an output named {arguments.output}")
    return arguments.emit or named or "spirv"


def _check_side_files(arguments: Namespace) -> None:
    """A forgotten value would make the next module on the line the report, and replace it."""
    taken = [arguments.output]
    for flag, path in (("--report", arguments.report), ("--explain", arguments.explain)):
        if path is not None and (path in taken or is_module_name(path)):
            raise UsageError(f"{flag} needs a file of its own, not {path}")
        taken.append(path)


def _declare_optimization(parser: ArgumentParser, default_level: str) -> None:
    add = parser.add_argument_group("optimization").add_argument
    levels = {"O": "optimize for speed", "Os": "optimize for size", "O0": "do not optimize"}
    for level, meaning in levels.items():
        suffix = " (the default)" if level == default_level else ""
        add(f"-{level}", dest="level", action="store_const", const=level, help=meaning + suffix)
    parser.set_defaults(level=default_level)
    add(
        "--passes",
        type=values.names,
        action="extend",
        metavar="A,B,C",
        help="run these passes instead; yours as package.module:function",
    )
    add(
        "--disable-pass",
        type=values.names,
        action="extend",
        default=[],
        metavar="NAME",
        help="run the level without this pass",
    )
    for flag, meaning in {
        "--fast-math": "allow float rewrites that change rounding, or lose a NaN or an infinity",
        "--strip-debug": "remove names, sources and locations",
        "--strip-nonsemantic": "remove NonSemantic instructions, printf included",
        "--prune-all-resources": "also remove unused storage images and combined samplers",
        "--preserve-bindings": "keep unused descriptors",
        "--preserve-interface": "keep unused stage inputs",
        "--preserve-members": "keep the unused members of blocks at -Os",
        "--preserve-spec-constants": "keep unused specialization constants",
        "--freeze-spec-const": "make specialization constants plain, and fold them",
    }.items():
        add(flag, action="store_true", help=meaning)
    add(
        "--set-spec-const",
        type=values.spec_constants,
        action="extend",
        default=[],
        metavar="ID=VALUE",
        help="change the default of a specialization constant",
    )


def _declare_target(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("target").add_argument
    add("--target-env", type=values.environment, metavar="ENV", help="vulkan1.0 to vulkan1.4, or webgpu")
    add(
        "--emit",
        choices=OUTPUT_SUFFIXES,
        help="the format of the output (default: by its suffix, or spirv); wgsl implies --target-env webgpu",
    )
    add(
        "--allow",
        type=values.names,
        action="extend",
        default=[],
        metavar="CODE",
        help="accept this difference, or silence this warning",
    )
    add("--uniform-buffer-standard-layout", action="store_true", help="the device allows std430 uniforms")
    add("--scalar-block-layout", action="store_true", help="the device allows scalar layout")
    add(
        "--buffer-to-uniform",
        type=values.binding,
        action="append",
        default=[],
        metavar="SET:BINDING",
        help="make a read-only storage buffer a uniform buffer",
    )
    add("--max-uniform-size", type=values.positive, metavar="BYTES", help="the size limit of such a buffer")
    add(
        "--emulate",
        type=values.names,
        action="extend",
        default=[],
        metavar="NAME",
        help=f"what the Vulkan device lacks: {', '.join(EMULATED)}",
    )

    add = parser.add_argument_group("WebGPU").add_argument
    for flag, meaning in {
        "--push-constant-binding": "where the buffer for push constants goes",
        "--draw-parameters-binding": "where the buffer for base vertex, base instance and draw index goes",
    }.items():
        add(flag, type=values.binding, metavar="SET:BINDING", help=meaning)
    add(
        "--storage-format",
        type=values.storage_format,
        action="append",
        default=[],
        metavar="[SET:BINDING=]FORMAT",
        help="the format of storage images that state none, such as rgba8",
    )
    add(
        "--feature",
        type=values.names,
        action="extend",
        default=[],
        metavar="NAME",
        help="an optional feature that the device has, such as shader-f16",
    )
    for flag, value, form, meaning in (
        ("--array-size", values.array_size, "[SET:BINDING=]N", "the length of unsized arrays of resources"),
        ("--texture", values.texture, "SET:BINDING=KIND", "a texture holds depth, or is unfilterable"),
        ("--limit", values.limit, "NAME=VALUE", "a limit of the device, such as maxBindGroups=4"),
    ):
        add(flag, type=value, action="append", default=[], metavar=form, help=meaning)
    add("--fit-limits", action="store_true", help="fold groups and renumber bindings to fit the limits")
    add(
        "--flip-y", action=BooleanOptionalAction, help="negate y in positions, for Vulkan's picture (default)"
    )
    add("--sample-count", type=values.positive, metavar="N", help="the samples of the target: 1 or 4")


def _declare_pipeline(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("pipelines and bindings").add_argument
    for flag, meaning in {
        "--pipeline": "the inputs are the stages of one pipeline, and get one layout",
        "--link-stages": "also remove and propagate what passes between the stages",
        "--pack-varyings": "also pack what is left into fewer locations",
        "--compact-bindings": "number the bindings of each set from 0, alike in all inputs",
    }.items():
        add(flag, action="store_true", help=meaning)
    for flag, value, form, meaning in (
        ("--move-binding", values.binding_move, "SET:BINDING=SET:BINDING", "give a resource another place"),
        ("--move-set", values.set_move, "OLD=NEW", "give a descriptor set another number"),
        ("--rename-entry", values.renaming, "OLD=NEW", "give an entry point another name"),
    ):
        add(flag, type=value, action="append", default=[], metavar=form, help=meaning)


def _declare_aborts(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("bounds and aborts").add_argument
    add("--robust-access", action="store_true", help="clamp indices and texel coordinates to their bounds")
    add("--check-bounds", action="store_true", help="abort where an index or a coordinate is out of bounds")
    add(
        "--abort-strategy",
        default="return",
        metavar="NAME",
        help="return (the default), unreachable, buffer, or debug-printf[+inputs][+backtrace]",
    )
    add("--abort-binding", type=values.binding, metavar="SET:BINDING", help="where the abort buffer goes")


def _declare_insight(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("checking and reporting").add_argument
    add("--validate", action="store_true", help="run spirv-val on input and output, and say who is at fault")
    add("--verify", action="store_true", help="run input and output, and write nothing if they differ")
    add("--device", metavar="NAME", help="the GPU for --verify: its number or part of its name")
    add("--report", metavar="FILE", help="write sizes, times, bindings and warnings as JSON")
    add("--explain", metavar="FILE.html", help="write a page that shows what each pass did")
    add("--only-if-changed", action="store_true", help="leave a file alone if it has these bytes already")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")
