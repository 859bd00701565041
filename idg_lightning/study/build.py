"""Objects from the settings that name them."""

from typing import Any

import hydra
from hydra.errors import InstantiationException

from idg_lightning.errors import UserError, first_line


def build(settings: dict[str, Any], **arguments: Any) -> Any:
    """Hydra's `instantiate`, with a mistake in the settings shown as one line."""
    try:
        return hydra.utils.instantiate(settings, _convert_="all", **arguments)
    except InstantiationException as error:
        cause: BaseException = error
        while isinstance(cause, InstantiationException) and cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, UserError | OSError):
            raise cause from None
        where = str(error).rpartition("full_key: ")[2] if "full_key: " in str(error) else settings.get("_target_")
        raise UserError(f"Cannot build {where}: {first_line(cause)}. Check its options.") from error
