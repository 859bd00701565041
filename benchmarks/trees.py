"""`python -m benchmarks.trees`: unlabelled bracket F1 against SST's dev trees.

Punctuation, single words and whole sentences are left out; brackets are pooled over all 1,101 sentences.
"""

import os
from pathlib import Path

import numpy as np

from idg_lightning.backends import loading
from idg_lightning.backends.choosing import make_backend
from idg_lightning.text.brackets import Bracketing
from idg_lightning.text.parsers import Induced, RightBranching, Spacy
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Span, Text, is_punctuation

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def brackets(tree: Tree, text: Text) -> set[Span]:
    place = np.cumsum([0, *(not is_punctuation(word) for word in text.words)])
    return {(place[a], place[b]) for a, b in tree.spans if 1 < place[b] - place[a] < place[-1]}


def main() -> None:
    lines = (Path(os.environ["SST_DIR"]) / "dev.txt").read_text(encoding="utf-8").strip().split("\n")
    given = [Bracketing.read(line) for line in lines]
    texts = [Text.join(one.words) for one in given]
    gold = [brackets(one.tree, text) for one, text in zip(given, texts, strict=True)]
    backend = make_backend(*loading.load_trained(MODEL))
    for parser in (RightBranching(), Induced(), Spacy()):
        found = list(map(brackets, parser.parse(texts, backend.word_vectors), texts, strict=True))
        shared = sum(len(ours & theirs) for ours, theirs in zip(found, gold, strict=True))
        print(f"{parser.name}: {2 * shared / sum(map(len, found + gold)):.3f}")


if __name__ == "__main__":
    main()
