"""What the legalizing passes require and provide."""

from typing import Final

from spirvkit._internal.contract import Fact

TARGET_VERSION: Final = Fact("the module uses nothing newer than the target's SPIR-V")
LEGAL_LAYOUT: Final = Fact("every block has a layout that the target allows")
NUMBERS_AS_VALUES: Final = Fact("no cast, stage variable or specialization constant has an emulated number")
