"""The words of a command line of spirv-opt as words of ours."""

from spirvkit._internal.cli.files import read_input

# Our passes, and the flags of spirv-opt whose work each does.
PASS_FLAGS = {
    "copy-arrays": "copy-propagate-arrays",
    "dce": """eliminate-dead-code-aggressive eliminate-dead-const eliminate-dead-functions
        eliminate-dead-variables remove-unused-interface-variables""",
    "dead-lanes": "vector-dce eliminate-dead-inserts",
    "dead-members": "eliminate-dead-members",
    "dedupe": "remove-duplicates unify-const",
    "flatten-descriptor-arrays": "legalize-multidim-array",
    "forward-memory": "eliminate-local-single-block",
    "hoist": "loop-invariant-code-motion",
    "if-convert": "if-conversion",
    "inline": "inline-entry-points-exhaustive inline-entry-points-opaque merge-return wrap-opkill",
    "private-to-local": "private-to-local",
    "promote": "ssa-rewrite eliminate-local-multi-store eliminate-local-single-store",
    "simplify": """ccp combine-access-chains eliminate-dead-branches eliminate-insert-extract
        fold-spec-const-op-composite local-redundancy-elimination redundancy-elimination
        simplify-instructions strength-reduction""",
    "simplify-cfg": "cfg-cleanup merge-blocks",
    "split-aggregates": "scalar-replacement convert-local-access-chains",
    "split-loads": "reduce-load-size",
    "trim-capabilities": "trim-capabilities",
    "unroll": "loop-unroll",
}
_PASSES = {f"--{flag}": name for name, flags in PASS_FLAGS.items() for flag in flags.split()}

# These tune its validator, which we do not run, ask for what every output has, or only tune speed and size.
_WITHOUT_EFFECT = """--skip-validation --validate-after-all --skip-block-layout --relax-block-layout
    --relax-logical-pointer --relax-struct-store --workgroup-scalar-block-layout --before-hlsl-legalization
    --compact-ids --flatten-decorations --max-id-bound
    --code-sink --eliminate-dead-input-components --loop-fission --loop-fusion
    --loop-peeling --loop-peeling-threshold --loop-unroll-partial --loop-unswitch
    --remove-dont-inline"""

_SYNONYMS = {
    "--graphics-robust-access": "--robust-access",
    "--legalize-hlsl": "-O",
    "--set-spec-const-default-value": "--set-spec-const",
    "--strip-reflect": "--strip-nonsemantic",
}


def translate(words: list[str]) -> list[str]:
    """Flags of single passes become `--passes`, unless a level is asked for, which includes them all."""
    words = [each for word in words for each in _expanded(word)]
    has_level = any(_SYNONYMS.get(word, word) in ("-O", "-Os") for word in words)
    ours = []
    sets: dict[str, str] = {}
    for word in words:
        flag, equals, value = word.partition("=")
        if flag in _PASSES:
            ours += [] if has_level else [f"--passes={_PASSES[flag]}"]
        elif flag == "--switch-descriptorset":  # its moves happen in turn, and ours together
            old, _, new = value.partition(":")
            sets = {old: new} | {first: new if now == old else now for first, now in sets.items()}
        elif flag not in _WITHOUT_EFFECT.split():
            ours.append(_SYNONYMS.get(flag, flag) + equals + value)
    return ours + [f"--move-set={old}={new}" for old, new in sets.items()]


def _expanded(word: str) -> list[str]:
    flag, _, path = word.partition("=")
    if flag != "-Oconfig":
        return [word]
    lines = read_input(path).decode("utf-8-sig", "replace").splitlines()
    return [each for line in lines for each in line.partition("#")[0].split()]
