import json

import numpy as np
import pytest
import torch

from idg_lightning import Explainer, UserError
from idg_lightning.runs.trees import CachedParser
from idg_lightning.text.parsers import Induced, RightBranching, Spacy, Stanza
from idg_lightning.text.words import Text

TEXT = "they ((( really ))) left :) Stop. no no no"
CONLLU = "".join(
    f"{place}\t{word}\t{word}\t{tag}\t{tag}\t_\t{place - 1}\t{'dep' if place > 1 else 'root'}\t_\t_\n"
    for place, (word, tag) in enumerate([("they", "PRON"), ("really", "ADV"), ("left", "VERB")], 1)
)


@pytest.fixture(scope="module")
def stanza_parser(tmp_path_factory):
    """A real Stanza pipeline with random weights."""
    from stanza.models import constituency_parser, tagger
    from stanza.models.common.foundation_cache import FoundationCache
    from stanza.models.common.pretrain import Pretrain, PretrainedWordVocab
    from stanza.models.constituency import parser_training, tree_reader
    from stanza.models.constituency.parse_transitions import OpenConstituent

    folder = tmp_path_factory.mktemp("stanza")
    vectors, sentences = str(folder / "vectors.pt"), folder / "sentences.conllu"
    vocabulary = PretrainedWordVocab(["they", "really", "left"])
    embeddings = torch.randn(len(vocabulary), 8, generator=torch.Generator().manual_seed(0))
    Pretrain(vocab=vocabulary, emb=embeddings).save(vectors)
    sentences.write_text(f"{CONLLU}\n" * 8)
    shared = ["--wordvec_pretrain_file", vectors, "--lang", "en", "--shorthand", "en_tiny", "--save_dir", str(folder)]
    training = [
        "--train_file",
        str(sentences),
        "--eval_file",
        str(sentences),
        "--max_steps",
        "2",
        "--eval_interval",
        "1",
    ]
    tagger.main([*shared, *training, "--save_name", "tagger.pt", "--no_char", "--hidden_dim", "8"])
    trees = tree_reader.read_trees("(ROOT (S (NP (PRON they)) (VP (ADV really) (VERB left))))")
    arguments = constituency_parser.parse_args([*shared, "--no_retag", "--hidden_size", "16", "--no_multistage"])
    parser = parser_training.build_trainer(arguments, trees, trees, [], FoundationCache(), None)[0]
    with torch.no_grad():  # it opens a phrase wherever it may, so that its trees are deep whatever its weights
        for index, transition in enumerate(parser.model.transitions):
            parser.model.output_layers[-1].bias[index] += 1000 * isinstance(transition, OpenConstituent)
    parser.save(str(folder / "parser.pt"), save_optimizer=False)
    (folder / "resources.json").write_text("{}")
    return Stanza(
        dir=str(folder),
        download_method=None,
        allow_unknown_language=True,
        pos_model_path=str(folder / "tagger.pt"),
        pos_pretrain_path=vectors,
        constituency_model_path=str(folder / "parser.pt"),
        constituency_pretrain_path=vectors,
    )


def constituents(node, start):
    """The spans of a Stanza tree whose first word is the text's word `start`."""
    spans = {(start, start + len(node.leaf_labels()))}
    for child in node.children:
        spans |= constituents(child, start)
        start += len(child.leaf_labels())
    return spans


def test_stanza_s_constituents_arrive_at_our_words(stanza_parser, bert):
    first = ["they", "(((", "really", ")))", "left", ":)", "Stop", "."]
    second = ["no", "they", "really", "left", "no", "no"]
    many, one = Explainer(*bert, parser=stanza_parser).explain_many([" ".join(first + second), "awful"])
    assert many.words == first + second
    assert many.settings["parser"] == "stanza" and len(one.phrases) == 1

    expected = {(0, len(many.words))}
    for words, start in [(first, 0), (second, len(first))]:
        (sentence,) = stanza_parser.pipeline([words]).sentences
        spans = constituents(sentence.constituency, start)
        assert len(spans) > len(words) + 1, "the parse must hold more than the words and their sentence"
        expected |= spans
    assert set(many.tree.spans) == expected


def test_stanza_s_constituents_become_spans():
    from stanza.models.constituency import tree_reader

    from idg_lightning.text.parsers.stanza import _spans

    (tree,) = tree_reader.read_trees("(ROOT (S (NP (D a) (N b)) (VP (V c) (NP (D a) (N b)))))")
    assert {span for span in _spans(tree, 5) if span[1] - span[0] > 1} == {(0, 5), (0, 2), (2, 5), (3, 5)}


def test_a_missing_parser_is_not_swapped(bert, tmp_path):
    with pytest.raises(UserError, match="parser=induced"):
        Explainer(*bert, parser=Stanza(dir=str(tmp_path), download_method=None)).explain(TEXT)
    with pytest.raises(UserError, match="spacy download xx_core_news_sm"):
        Explainer(*bert, parser="spacy", language="xx").explain(TEXT)


def test_spacy_s_dependencies_become_phrases(tmp_path):
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    pipeline = spacy.blank("en")
    pipeline.add_pipe("parser", config={"min_action_freq": 1})
    gold = {"heads": [1, 2, 2, 4, 2], "deps": ["det", "nsubj", "ROOT", "det", "obj"]}
    examples = [Example.from_dict(pipeline.make_doc("the dog bit a man"), gold)]
    optimizer = pipeline.initialize(lambda: examples)
    for _ in range(30):
        pipeline.update(examples, sgd=optimizer)
    pipeline.to_disk(tmp_path)
    (tree,) = Spacy(model=str(tmp_path)).parse([Text.split("the dog bit a man")], None)
    assert {span for span in tree.spans if span[1] - span[0] > 1} == {(0, 5), (0, 2), (2, 5), (3, 5)}


def test_induced_splits_where_vectors_differ():
    vectors = np.repeat(np.eye(2), [3, 5], axis=0)
    (tree,) = Induced().parse([Text.split("a b c d e f g h")], lambda *_: [vectors])
    assert {(0, 3), (3, 8)} <= set(tree.spans)


def test_the_cache_parses_once_and_holds_no_text():
    class Counting(RightBranching):
        name, sentences = "counting", 0

        def phrases(self, sentences):
            self.sentences += len(sentences)
            return super().phrases(sentences)

    parser, texts = Counting(), [Text.split("a secret word"), Text.split("another")]
    first, second = CachedParser(parser, "model"), CachedParser(parser, "other model")
    assert first.parse(texts, None) == second.parse(texts[::-1], None)[::-1]
    assert parser.sentences == 2
    assert all(set(json.loads(line)) == {"format", "id", "spans"} for line in first.path.read_text().splitlines())
    assert CachedParser(Induced(), "model").path != CachedParser(Induced(), "other model").path
