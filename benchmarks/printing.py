"""Markdown tables, a row as soon as it is measured."""

from collections.abc import Sequence


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(columns: Sequence[str]) -> None:
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))
