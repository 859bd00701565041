"""The words, word pairs and interactions that count most over a data set."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from random import Random
from typing import NamedTuple

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure

from idg_lightning.explanation import Explanation
from idg_lightning.report.style import TEXT_FONT, drawable, panels
from idg_lightning.text.words import is_punctuation

CLOUD_WORDS = 60
LONGEST_INTERACTION = 6


class Rank(NamedTuple):
    text: str
    mean_score: float
    occurrences: int


class Interplay(NamedTuple):
    text: str
    interaction: float
    score: float
    label: str
    post: str | None


def rank_phrases(explanations: Iterable[Explanation], length: int) -> list[Rank]:
    """The mean L1-normalised score of each tree node of `length` words, less punctuation and stop words."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    scores = defaultdict(list)
    for explanation in explanations:
        total = sum(map(abs, explanation.word_scores)) or 1
        for phrase in explanation.phrases:
            if phrase.end - phrase.start == length:
                words = [word.lower() for word in explanation.words[phrase.start : phrase.end]]
                if not ENGLISH_STOP_WORDS.issuperset(words) and not any(map(is_punctuation, words)):
                    score = phrase.score if length > 1 else explanation.word_scores[phrase.start]
                    scores[" ".join(words)].append(score / total)
    ranks = [Rank(text, float(np.mean(values)), len(values)) for text, values in scores.items()]
    return sorted(ranks, key=lambda rank: -rank.mean_score)


def strongest_interactions(explanations: Iterable[Explanation], limit: int = 25) -> list[Interplay]:
    """Among phrases short enough to read at a glance."""
    found = [
        Interplay(phrase.text, phrase.interaction, phrase.score, explanation.label, explanation.id)
        for explanation in explanations
        for phrase in explanation.phrases
        if phrase.interaction and phrase.end - phrase.start <= LONGEST_INTERACTION
    ]
    return sorted(found, key=lambda one: -abs(one.interaction))[:limit]


def clouds(rankings: Mapping[str, tuple[list[Rank], str]]) -> Figure:
    """One cloud for each title, from its ranking and in its colour."""
    from wordcloud import WordCloud

    columns = 2 if len(rankings) == 4 else min(3, len(rankings))
    figure, grid = panels(columns, -(-len(rankings) // columns), 3.8, 2.7)
    for axes in grid:
        axes.set_axis_off()
    for axes, (title, (ranks, colour)) in zip(grid, rankings.items(), strict=False):
        axes.set_title(drawable(title))
        sizes = {
            drawable(rank.text.replace(" ", "_"), [TEXT_FONT])[:40]: rank.mean_score for rank in ranks[:CLOUD_WORDS]
        }
        if sizes := {text: size for text, size in sizes.items() if size > 0}:
            cloud = WordCloud(str(font_manager.findfont(TEXT_FONT)), 380, 245, scale=3, background_color="white")
            cloud.random_state, cloud.max_font_size, cloud.prefer_horizontal = Random(0), 44, 1
            cloud.color_func = lambda *_, colour=colour, **__: colour
            axes.imshow(cloud.generate_from_frequencies(sizes).to_array())
    return figure
