"""Two runs over the same texts: the decisions that flipped, and the words whose scores moved most."""

from collections import Counter, defaultdict
from math import sqrt
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from idg_lightning.classes import find_name
from idg_lightning.draw.summary import shortened
from idg_lightning.errors import UserError
from idg_lightning.explanation import Explanation
from idg_lightning.report.spreadsheet import write_csv
from idg_lightning.report.tables import Table
from idg_lightning.runs.contract import differences_in
from idg_lightning.runs.stored import StoredPost, StoredRun
from idg_lightning.text.words import is_punctuation

SETTINGS = ("decisions", "max_length", "reading")
"""Those that change a decision with the same model."""
ROWS_SHOWN = 20
LONGEST_TEXT = 80
"""In characters."""


class Flipped(NamedTuple):
    id: str
    text: str
    true: str
    before: str
    after: str
    label: str
    """One of the classes on which the decision changed."""
    probability_before: float
    probability_after: float


class MovedWord(NamedTuple):
    word: str
    posts: int
    before: float
    after: float
    change: float


class Changes:
    """From `first` to `second`. Posts are paired by their text, and classes by their names."""

    def __init__(self, first: StoredRun, second: StoredRun) -> None:
        self.first = first
        self.second = second
        self.classes = _shared_classes(first, second)
        self.first_ids = _pair_posts(first, second)
        """By the post's id in the second run."""
        self.method = next((name for name in second.methods if name in first.methods), None)
        self.target = self._target()
        self.flipped: list[Flipped] = []
        """Those whose probability moved most come first."""
        self.movements: list[float] = []
        self.n_with_words = 0
        pushes: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for post_id, first_id in self.first_ids.items():
            before, after = first.post(first_id), second.post(post_id)
            self.movements.append(
                abs(after.probabilities[self.target] - before.probabilities[self.classes[self.target]])
            )
            if flipped := self._flip(before, after):
                self.flipped.append(flipped)
            if paired := self._paired_pushes(before, after):
                self.n_with_words += 1
                for word, pair in paired.items():
                    pushes[word].append(pair)
        self.flipped.sort(key=lambda one: -abs(one.probability_after - one.probability_before))
        moved = [_moved(word, pairs) for word, pairs in pushes.items()]
        self.words = sorted(moved, key=lambda one: -abs(one.change) * sqrt(one.posts))
        """Ranked by the mean change times the root of its posts, so that neither rare nor frequent words rule."""

    @property
    def label(self) -> str:
        """The class that the words' pushes are for."""
        return self.second.head.labels[self.target]

    def findings(self) -> list[str]:
        names = [run.folder.resolve().name for run in (self.first, self.second)]
        change = f"the decision changed on {len(self.flipped):,} of"
        if self.first.head.regression or self.second.head.regression:
            change = f"{self.label} moved by {fmean(self.movements):.3g} on average, up or down, over"
        lines = [f"From {names[0]} to {names[1]}, {change} the {len(self.first_ids):,} texts that both have."]
        for (before, after), count in Counter((one.before, one.after) for one in self.flipped).most_common(3):
            lines.append(f"{count:,} went from {before} to {after}.")
        if len(self.classes) < max(len(run.head.labels) for run in (self.first, self.second)):
            lines.append(f"Only the classes that both have are compared: {self._names(set(self.classes))}.")
        if unpaired := len(self.second.run.posts(self.second.split)) - len(self.first_ids):
            lines.append(f"Texts of {names[1]} without a decision in both runs: {unpaired:,}.")
        if settings := self._other_settings():
            lines.append(f"The runs also differ in their settings: {'; '.join(settings)}.")
        if not self.words:
            lines.append(f"No words are compared: that needs one method and output, for {self.label}, in both runs.")
        return lines

    def tables(self) -> list[Table]:
        flips = []
        for one in self.flipped[:ROWS_SHOWN]:
            moved = f"{one.label}: {one.probability_before:.3f} → {one.probability_after:.3f}"
            flips.append([one.id, shortened(one.text, LONGEST_TEXT), f"{one.before} → {one.after}", moved, one.true])
        words = []
        for word, posts, *numbers in self.words[:ROWS_SHOWN]:
            words.append([word, str(posts), *(f"{number:+z.3f}" for number in numbers)])
        flips_note = f"{len(flips)} of {len(self.flipped):,} shown, the largest change in probability first."
        words_note = (
            f"A word's mean push for {self.label} under {self.method}, "
            f"in the {self.n_with_words:,} texts that both runs explain for that class."
        )
        header = ["post", "text", "decision", "probability", "true"]
        tables = [
            Table("Decisions that flipped", header, flips, note=flips_note, text_columns=range(len(header))),
            Table("Words whose scores moved most", list(MovedWord._fields), words, note=words_note),
        ]
        return [table for table in tables if table.rows]

    def save(self, folder: Path) -> None:
        write_csv(folder / "changed_decisions.csv", [Flipped._fields, *self.flipped])
        write_csv(folder / "changed_words.csv", [MovedWord._fields, *self.words])

    def _other_settings(self) -> list[str]:
        first, second = self.first.settings, self.second.settings
        found = [text for name in SETTINGS for text in differences_in(name, first.get(name), second.get(name))]
        if self.method:
            found += differences_in(self.method, first["methods"][self.method], second["methods"][self.method])
        return found

    def _target(self) -> int:
        if self.second.head.positive in self.classes:
            return self.second.head.positive
        explained = Counter(one.label for one in self.second.explanations(self.method)) if self.method else Counter()
        return max(self.classes, key=lambda index: explained[self.second.head.labels[index]])

    def _flip(self, before: StoredPost, after: StoredPost) -> Flipped | None:
        earlier = {index for index, first_index in self.classes.items() if first_index in before.decided}
        later = self.classes.keys() & after.decided
        if earlier == later or self.first.head.regression or self.second.head.regression:
            return None
        probabilities = {
            index: (before.probabilities[self.classes[index]], after.probabilities[index]) for index in earlier ^ later
        }
        moved = max(probabilities, key=lambda index: abs(probabilities[index][1] - probabilities[index][0]))
        moved = self.target if self.target in probabilities else moved
        true = self._names({index for index, is_true in after.truth.items() if is_true}) if after.truth else ""
        decisions = self._names(earlier), self._names(later)
        return Flipped(after.id, after.text, true, *decisions, self.second.head.labels[moved], *probabilities[moved])

    def _paired_pushes(self, before: StoredPost, after: StoredPost) -> dict[str, tuple[float, float]]:
        if self.method not in before.explanations or self.method not in after.explanations:
            return {}
        first, second = before.explanations[self.method], after.explanations[self.method]
        if first.unit != second.unit:
            return {}
        earlier = _pushes(self.first, first, self.classes[self.target])
        later = _pushes(self.second, second, self.target)
        return {word: (earlier[word], push) for word, push in later.items() if word in earlier}

    def _names(self, classes: set[int]) -> str:
        return ", ".join(self.second.head.labels[index] for index in sorted(classes)) or "none"


def _shared_classes(first: StoredRun, second: StoredRun) -> dict[int, int]:
    """Each one's index in the first run, by that in the second."""
    found = {index: find_name(name, first.head.labels) for index, name in enumerate(second.head.labels)}
    shared = {index: first_index for index, first_index in found.items() if first_index is not None}
    if not shared:
        names = " and ".join(f"({', '.join(run.head.labels)})" for run in (first, second))
        raise UserError(f"The runs share no class: {names}. Give both the same labelled file, or --model-labels.")
    return shared


def _pair_posts(first: StoredRun, second: StoredRun) -> dict[str, str]:
    """Not by id, since two files' row 3 need not be one text."""
    first_posts, second_posts = (run.run.posts(run.split).items() for run in (first, second))
    ids = {post["text"]: post_id for post_id, post in first_posts if post["probabilities"]}
    paired = {
        post_id: ids[post["text"]] for post_id, post in second_posts if post["probabilities"] and post["text"] in ids
    }
    if not paired:
        raise UserError(f"{first.folder} and {second.folder} share no text. Explain the same file with both models.")
    return paired


def _pushes(run: StoredRun, explanation: Explanation, target: int) -> dict[str, float]:
    """By word in lower case, its pushes for `target` together. Empty if the post was not explained for that class."""
    by_class = run.by_class(explanation)
    opposite = run.head.opposite(target) if run.mirrors(explanation.method) else None
    explained, sign = (target, 1) if target in by_class else (opposite, -1)
    if explained not in by_class:
        return {}
    pushes: dict[str, float] = defaultdict(float)
    for word, push in zip(explanation.words[: explanation.n_seen], by_class[explained].word_pushes, strict=False):
        if not is_punctuation(word):
            pushes[word.lower()] += sign * push
    return pushes


def _moved(word: str, pairs: list[tuple[float, float]]) -> MovedWord:
    before, after = map(fmean, zip(*pairs, strict=True))
    return MovedWord(word, len(pairs), before, after, after - before)
