from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from idg_lightning import UserError
from idg_lightning.text.brackets import Bracketing
from idg_lightning.text.parsers.spacy import projections
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Text


def random_tree(n_words, seed):
    generator, spans = np.random.default_rng(seed), [(0, n_words)]
    for start, end in spans:
        if end - start > 1:
            edges = sorted({start, end, *generator.integers(start + 1, end, 2).tolist()})
            spans += pairwise(edges)
    return Tree.over(n_words, spans)


trees = st.builds(random_tree, st.integers(1, 20), st.integers(0, 1000))


@pytest.mark.parametrize(
    ("string", "words"),
    [
        ("they ((( really ))) left :)", "they ((( really ))) left :)"),
        ("no no no no", "no no no no"),
        ("unneighbourliness isn't okay 🙂", "unneighbourliness isn't okay 🙂"),
        ("我不喜欢。これは", "我 不 喜 欢 。 こ れ は"),
        ("a[SEP]b,[PAD] <user>", "a [SEP] b , [PAD] <user>"),
        (
            "well-known, 3.50 f**k @me #tag https://example.org/a?b=1.",
            "well-known , 3.50 f**k @me #tag https://example.org/a?b=1 .",
        ),
        ("👩‍👩‍👧🙂🇪🇸 नमस्ते", "👩‍👩‍👧 🙂 🇪🇸 नमस्ते"),
    ],
)
def test_words(string, words):
    assert Text.split(string).words == tuple(words.split(" "))


@given(st.text(min_size=1).filter(str.strip))
def test_every_visible_character_is_in_exactly_one_word(string):
    text = Text.split(string)
    assert "".join("".join(text.words).split()) == "".join(string.split())
    assert [word for start, end in text.sentences() for word in range(start, end)] == list(range(len(text)))


def test_sentences_keep_their_closing_marks():
    text = Text.split('Stop. "Nobody asked?!" Go\nhome')
    assert [text.phrase(*span) for span in text.sentences()] == ["Stop.", '"Nobody asked?!"', "Go", "home"]


@pytest.mark.parametrize(
    "marked",
    [
        "Mr. Smith saw the U.S. version, e.g. on Jan. 5.",
        "Stop. | Nobody asked you. | Go home.",
        "stop . | nobody asked",
        "ask mr . smith",
        "Stop.|Nobody asked",
        "J. R. R. Tolkien met John F. Kennedy and J. A. Smith, Ph.D., at 5 p.m. today.",
        "Cats, dogs, etc. are fine (in the U.S.) for now. | Really.",
        "She left the U.S. | Nobody noticed.",
        "Try plan B. | It works.",
        "So am I. | Smith is not.",
        "I DON'T. | Smith does.",
        "miss u. | come back",
        "I said no. | Smith is No. 5.",
        "Er kam am 5. Januar, z.B. mit Dr. Weber.",
        "We met on Jan. 5. | Smith came late.",
        "I give it 2. | Terrible film.",
        "It was 2016. | nobody cared",
        "1. Buy milk. | 2. Go home.",
        'He said "stop!", and left.',
        "See example.com for more.",
        "我不喜欢。|很好。",
    ],
)
def test_sentences_end_at_the_bars(marked):
    text = Text.split(marked.replace("| ", "").replace("|", ""))
    assert [text.phrase(*span) for span in text.sentences()] == [part.strip() for part in marked.split("|")]


@pytest.mark.parametrize(
    ("string", "lengths"),
    [
        ("a " * 200, [200]),
        ("a " * 201, [100, 101]),
        ("a " * 450, [150, 150, 150]),
        ("a " * 129 + ", " + "a " * 170, [130, 170]),
        ("a , " + "a " * 298, [150, 150]),
        ("a " * 204 + ", " + "a " * 185, [195, 195]),
        ("ก" * 140 + " " + "ก" * 160, [140, 160]),
    ],
    ids=["fits", "halves", "thirds", "comma", "far comma", "comma past the limit", "space"],
)
def test_a_long_run_is_cut_into_even_pieces(string, lengths):
    assert [end - start for start, end in Text.split(string).sentences()] == lengths


@given(st.lists(st.integers(1, 300), min_size=1, max_size=8))
def test_no_sentence_is_longer_than_200_words(clause_lengths):
    text = Text.split(", ".join("a " * length for length in clause_lengths))
    assert all(0 < end - start <= 200 for start, end in text.sentences())


@pytest.mark.parametrize(
    ("string", "cause"), [("", "empty"), (" \n\t", "empty"), ("a" * 1_000_001, "limit")], ids=range(3)
)
def test_unusable_texts_are_refused(string, cause):
    with pytest.raises(UserError, match=cause):
        Text.split(string)


@pytest.mark.parametrize("source", ["", "(S a", "(S a))", "a (S b)", "(S (NP) a)"])
def test_malformed_trees_are_refused(source):
    with pytest.raises(UserError, match="tree"):
        Bracketing.read(source)


def test_crossing_phrases_are_refused():
    with pytest.raises(UserError, match="crosses"):
        Tree.over(4, [(0, 2), (1, 3)])


def test_a_tree_is_located_in_its_text():
    bracketing = Bracketing.read("(ROOT (S (X -LRB- a\u00a0b -RRB-) (VP is n't 1\\/2)))")
    assert bracketing.locate("(a\u00a0b)  isn't 1/2 ").words == ("(", "a\u00a0b", ")", "is", "n't", "1/2")
    with pytest.raises(UserError, match="differ"):
        bracketing.locate("(a\u00a0b) isn't 1/2 more")


def test_a_tree_2000_deep():
    tree = Bracketing.read("(X a " * 2000 + ")" * 2000).tree
    assert len(tree.levels()) == 2000


@given(trees)
def test_levels_follow_the_thesis_s_recursive_algorithm(tree):
    def equalise(node):
        below = [equalise(child) for child, parent in enumerate(tree.parents) if parent == node]
        height = max(map(len, below), default=0)
        padded = [levels + levels[-1:] * (height - len(levels)) for levels in below]
        return [[n for levels in padded for n in levels[level]] for level in range(height)] + [[node]]

    assert tree.levels() == equalise(0)


@given(st.permutations(range(9)), st.randoms(use_true_random=False))
def test_any_dependency_tree_gives_nested_phrases(order, random):
    heads = [0] * 9
    for place, word in enumerate(order):
        heads[word] = random.choice(order[:place] or [word])
    spans = projections(heads)
    assert (0, 9) in spans
    assert set(spans) <= set(Tree.over(9, spans).spans)
