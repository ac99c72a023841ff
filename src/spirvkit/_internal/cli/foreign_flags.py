"""What to tell a user who gives a flag of spirv-opt, spirv-link or spirv-dis that we lack."""

_PART_OF_WEBGPU = """split-combined-image-sampler descriptor-scalar-replacement
    descriptor-array-scalar-replacement descriptor-composite-scalar-replacement
    replace-desc-array-access-using-var-index"""

_NO_EQUIVALENT = """amd-ext-to-khr convert-relaxed-to-half convert-to-sampled-image fix-func-call-param
    fix-opextinst-opcodes fix-storage-class interpolate-fixup modify-maximal-reconvergence relax-float-ops
    replace-invalid-opcode resolve-binding-conflicts spread-volatile-semantics upgrade-memory-model
    workaround-1209 allow-pointer-mismatch fnvar-targets fnvar-architectures fnvar-capabilities"""

_OPTIMIZER_ADVICE = {
    **{f"--{flag}": "use --target-env webgpu, which does that work" for flag in _PART_OF_WEBGPU.split()},
    **{f"--{flag}": "spirvkit has no equivalent" for flag in _NO_EQUIVALENT.split()},
    **dict.fromkeys(["-O1", "-O2", "-O3"], "use -O"),
    "-Oz": "use -Os",
    "--print-all": "use --explain FILE.html, which shows what each pass changed",
    "--time-report": "use --report FILE, which holds the time of each pass",
    "--struct-packing": "use --target-env, which makes blocks legal without moving their members",
}

_STRUCTURE = "use `spirvkit cfg` to see the structure"
_ADVICE = {
    "opt": _OPTIMIZER_ADVICE,
    "link": _OPTIMIZER_ADVICE,
    "dis": {
        "--nested-indent": _STRUCTURE,
        "--reorder-blocks": _STRUCTURE,
        "--comment": "use `spirvkit reflect` to see bindings and offsets",
        "--offsets": "spirvkit has no equivalent",
        "--handle-unknown-opcodes": "spirvkit has no equivalent",
    },
}


def advice(command: str, flag: str, known: list[str]) -> str:
    """The message for a flag that is not among the `known` ones of `command`."""
    remedy = _ADVICE.get(command, {}).get(flag)
    if remedy is None:
        from difflib import get_close_matches

        close = get_close_matches(flag, known, 1, 0.75)
        remedy = f"did you mean {close[0]}?" if close else f"see `spirvkit {command} --help`"
    return f"{command} has no flag {flag}; {remedy}"
