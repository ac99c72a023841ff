"""Which passes `-O` and `-Os` run, and in what order. They differ in what the passes find worthwhile."""

from typing import Final

OPENING: Final = ("dedupe",)
# These feed each other, so they take turns until none finds anything or the rounds are used up.
REPEATED: Final = ("fuse-bools", "construct-composites", "vectorize", "dce")
MAX_ROUNDS: Final = 8
CLOSING: Final = ("prune-resources", "dce", "trim-capabilities")
