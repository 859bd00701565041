"""`python -m benchmarks.tables METRICS.json`: a run's main tables in Markdown, as docs/results.md holds them."""

import argparse
from pathlib import Path

from idg_lightning.report.tables import Table, main_tables
from idg_lightning.storage.files import read_json


def markdown(table: Table) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (table.header, ["---"] * len(table.header), *table.rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metrics", type=Path)
    print("\n\n".join(map(markdown, main_tables(read_json(parser.parse_args().metrics)))))


if __name__ == "__main__":
    main()
