"""Bringing together what each rank has computed."""

from torch import distributed


def gather[Value](value: Value) -> list[Value]:
    """Every rank's value, in rank order, on every rank. All must call it."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return [value]
    values = [value] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values
