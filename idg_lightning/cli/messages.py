"""What a command says beside its results."""

import sys

from idg_lightning.text.literal import literal


def tell(message: str) -> None:
    print(literal(message), file=sys.stderr)
