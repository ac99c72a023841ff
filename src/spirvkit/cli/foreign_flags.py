"""What to tell a user who gives a flag of spirv-opt, spirv-link or spirv-dis that we lack."""

from difflib import get_close_matches

# Our passes, and the flags of spirv-opt whose work each does.
PASS_FLAGS = {
    "dce": """eliminate-dead-code-aggressive eliminate-dead-const eliminate-dead-functions
        eliminate-dead-variables remove-unused-interface-variables""",
    "copy-arrays": "copy-propagate-arrays",
    "dead-lanes": "vector-dce eliminate-dead-inserts",
    "dedupe": "remove-duplicates",
    "forward-memory": "eliminate-local-single-block",
    "if-convert": "if-conversion",
    "inline": "inline-entry-points-exhaustive inline-entry-points-opaque merge-return wrap-opkill",
    "private-to-local": "private-to-local",
    "promote": "ssa-rewrite eliminate-local-multi-store eliminate-local-single-store",
    "simplify": """ccp combine-access-chains eliminate-dead-branches eliminate-insert-extract
        local-redundancy-elimination redundancy-elimination simplify-instructions strength-reduction""",
    "simplify-cfg": "cfg-cleanup merge-blocks",
    "split-aggregates": "scalar-replacement convert-local-access-chains",
    "trim-capabilities": "trim-capabilities",
    "unroll": "loop-unroll",
}

_PART_OF_WEBGPU = """split-combined-image-sampler descriptor-scalar-replacement
    descriptor-array-scalar-replacement descriptor-composite-scalar-replacement
    replace-desc-array-access-using-var-index"""

_NO_EQUIVALENT = """amd-ext-to-khr convert-relaxed-to-half convert-to-sampled-image fix-func-call-param
    eliminate-dead-input-components graphics-robust-access legalize-multidim-array loop-fission loop-fusion
    loop-invariant-code-motion loop-peeling loop-peeling-threshold loop-unroll-partial loop-unswitch
    modify-maximal-reconvergence reduce-load-size relax-float-ops replace-invalid-opcode
    resolve-binding-conflicts spread-volatile-semantics switch-descriptorset upgrade-memory-model
    workaround-1209 canonicalize-ids allow-pointer-mismatch fnvar-targets fnvar-architectures
    fnvar-capabilities"""

_OPTIMIZER_ADVICE = {
    **{f"--{flag}": "use --target-env webgpu, which does that work" for flag in _PART_OF_WEBGPU.split()},
    **{f"--{flag}": "spirvkit has no equivalent" for flag in _NO_EQUIVALENT.split()},
    **{
        f"--{flag}": f"use --passes {name}, or -O, which includes it"
        for name, flags in PASS_FLAGS.items()
        for flag in flags.split()
    },
    **dict.fromkeys(["-O1", "-O2", "-O3"], "use -O"),
    "-Oz": "use -Os",
    "-Oconfig": "name the passes with --passes a,b,c; `spirvkit passes` lists them",
    "--fold-spec-const-op-composite": "use --freeze-spec-const, which also folds them",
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
        close = get_close_matches(flag, known, 1, 0.75)
        remedy = f"did you mean {close[0]}?" if close else f"see `spirvkit {command} --help`"
    return f"{command} has no flag {flag}; {remedy}"
