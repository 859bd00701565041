"""The audits of `idg-explain`: each is printed, and stored if there is a folder."""

from collections.abc import Sequence

from idg_lightning.cli.messages import tell
from idg_lightning.cli.source import Source
from idg_lightning.engine import Engine
from idg_lightning.evaluation.groups import group_scores
from idg_lightning.evaluation.posts import ExplainedPost
from idg_lightning.evaluation.predictions import Prediction
from idg_lightning.evaluation.swaps import swap_terms
from idg_lightning.progress import progress_bar
from idg_lightning.report.audits import group_tables, swap_table
from idg_lightning.report.tables import Table
from idg_lightning.report.terminal import print_tables, wide_console
from idg_lightning.runs.run import Run
from idg_lightning.text.terms import Terms


class Audits:
    def __init__(self, engine: Engine, source: Source, run: Run | None) -> None:
        self.engine = engine
        self.head = engine.backend.head
        self.source = source
        self.run = run
        self.predictions: list[Prediction] = []
        self.tables: list[Table] = []

    def swap(self, terms: Sequence[str], target: str | None) -> None:
        index = None if target is None else self.head.index(target)
        texts = (post.text for post in self.source.posts())
        with progress_bar(self.source.n_posts, "Swapping", None) as bar:
            swaps = swap_terms(self.engine, texts, Terms(terms), index, bar.update)
        if self.run:
            self.run.write("swaps", dict(swaps))
        self.tables.append(swap_table(swaps))

    def add(self, explained: ExplainedPost) -> None:
        """For the comparison of groups."""
        if explained.outcome.probabilities is not None:
            self.predictions.append(Prediction.of(explained.post, explained.outcome.probabilities, self.head))

    def finish(self, prints: bool) -> None:
        if self.source.has_groups and self.head.regression:
            tell("The groups are not compared, since this model gives a score and decides nothing.")
        if groups := group_scores(self.predictions, self.head):
            self.tables += group_tables(groups)
            if self.run:
                self.run.write("groups", {"groups": groups})
        if prints:
            console = wide_console()
            console.print()
            print_tables(self.tables, console)
