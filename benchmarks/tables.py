"""`python -m benchmarks.tables METRICS.json`: a run's main tables in Markdown, as docs/results.md holds them."""

import argparse
from pathlib import Path

from idg_lightning.formats import read_json
from idg_lightning.report.tables import Table, main_tables
from idg_lightning.runs.migration import upgrade_metrics


def markdown(table: Table) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (table.header, ["---"] * len(table.header), *table.rows))


def tables_of(path: Path) -> list[Table]:
    return main_tables(upgrade_metrics(read_json(path)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metrics", type=Path)
    print("\n\n".join(map(markdown, tables_of(parser.parse_args().metrics))))


if __name__ == "__main__":
    main()
