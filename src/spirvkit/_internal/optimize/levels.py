"""Which passes `-O` and `-Os` run, and in what order. They differ in what the passes find worthwhile."""

from typing import Final

OPENING: Final = ("dedupe", "inline", "dead-globals", "private-to-local")
# These feed each other, so they take turns until none finds anything or the rounds are used up.
REPEATED: Final = (
    "simplify-parameters",
    "split-aggregates",
    "promote",
    "simplify",
    "forward-memory",
    "copy-arrays",
    "fuse-bools",
    "dead-lanes",
    "construct-composites",
    "dead-code",
    "vectorize",
    "simplify-cfg",
    "if-convert",
    "unroll",
)
MAX_ROUNDS: Final = 8
FOR_SIZE: Final = ("dead-globals", "dead-members", "dedupe")
CLOSING: Final = ("dead-code", "shorten-loops", "prune-resources", "dead-globals", "trim-capabilities")
