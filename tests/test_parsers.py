import json
import sys
from pickle import UnpicklingError

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from idg_lightning import Explainer, UserError
from idg_lightning.runs.trees import CachedParser
from idg_lightning.text.brackets import Bracketing
from idg_lightning.text.parsers import Induced, RightBranching, Spacy, Stanza
from idg_lightning.text.parsers.stanza_files import reading_stanza_files
from idg_lightning.text.parsers.tokenizing import Parse, TokenizingParser
from idg_lightning.text.words import Text

TEXT = "they ((( really ))) left :) Stop. no no no"
CONLLU = "".join(
    f"{place}\t{word}\t{word}\t{tag}\t{tag}\t_\t{place - 1}\t{'dep' if place > 1 else 'root'}\t_\t_\n"
    for place, (word, tag) in enumerate([("they", "PRON"), ("really", "ADV"), ("left", "VERB")], 1)
)
SPANISH = "Sr. Gil vino del mar. Ana no vino."
ENDINGS = "0010001000010003000120001001000012"  # by character: 1 ends a token, 2 a sentence, 3 a multi-word token
SPANISH_TOKENS = [["Sr.", "Gil", "vino", "del", "mar", "."], ["Ana", "no", "vino", "."]]


def phrases(parser, text):
    """The phrases of several words, other than the whole text."""
    text = Text.split(text) if isinstance(text, str) else text
    (tree,) = parser.parse([text], None)
    return {text.phrase(start, end) for start, end in tree.spans[1:] if end - start > 1}


def spanish_conllu():
    lines = []
    for tokens in SPANISH_TOKENS:
        place = 1
        for token in tokens:
            if token == "del":
                lines.append(f"{place}-{place + 1}\tdel" + "\t_" * 7 + "\tMWT=Yes")
            for word in ["de", "el"] if token == "del" else [token]:
                lines.append(f"{place}\t{word}\t_\t_\t_\t_\t{place - 1}\tdep\t_\t_")
                place += 1
        lines.append("")
    return "\n".join(lines) + "\n"


def train_tokenizer_and_expander(folder):
    """They learn SPANISH by heart."""
    from stanza.models import mwt_expander, tokenizer

    text, labels, gold, expansions = (folder / name for name in ("text", "labels", "gold.conllu", "mwt.json"))
    text.write_text(SPANISH)
    labels.write_text(ENDINGS)
    gold.write_text(spanish_conllu())
    expansions.write_text(json.dumps([[["del", ["de", "el"]], 1]]))
    shared = ["--lang", "es", "--shorthand", "es_tiny", "--save_name", "tiny.pt", "--cpu"]
    files = ["--txt_file", text, "--label_file", labels, "--dev_txt_file", text, "--dev_label_file", labels]
    files += ["--dev_conll_gold", gold, "--mwt_json_file", expansions, "--conll_file", folder / "found.conllu"]
    training = "--steps 60 --eval_steps 60 --lr0 0.02 --hidden_dim 16 --dropout 0 --unit_dropout 0 --tok_noise 0"
    tokenizer.main([*shared, *map(str, files), *training.split(), "--save_dir", str(folder / "es/tokenize")])
    files = ["--train_file", gold, "--eval_file", gold, "--gold_file", gold, "--save_dir", folder / "es/mwt"]
    mwt_expander.main([*shared, *map(str, files), "--dict_only"])


@pytest.fixture(scope="module")
@reading_stanza_files()
def stanza_options(tmp_path_factory):
    """For a real Stanza pipeline, whose tagger and parser have random weights."""
    from stanza.models import constituency_parser, tagger
    from stanza.models.common.foundation_cache import FoundationCache
    from stanza.models.common.pretrain import PretrainedWordVocab
    from stanza.models.constituency import parser_training, tree_reader
    from stanza.models.constituency.parse_transitions import OpenConstituent

    folder = tmp_path_factory.mktemp("stanza")
    vectors, sentences = str(folder / "vectors.pt"), folder / "sentences.conllu"
    vocabulary = PretrainedWordVocab(["they", "really", "left"])
    embeddings = torch.randn(len(vocabulary), 8, generator=torch.Generator().manual_seed(0))
    # As Pretrain saves it. That class's arguments differ between Stanza's releases.
    torch.save({"vocab": vocabulary.state_dict(), "emb": embeddings}, vectors, _use_new_zipfile_serialization=False)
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
    train_tokenizer_and_expander(folder)
    package = dict.fromkeys(["tokenize", "mwt", "pos", "constituency"], "tiny")
    spanish = {"packages": {"default": package}} | {processor: {"tiny": {}} for processor in package}
    (folder / "resources.json").write_text(json.dumps({"es": spanish}))
    return {
        "dir": str(folder),
        "download_method": None,
        "pos_model_path": str(folder / "tagger.pt"),
        "pos_pretrain_path": vectors,
        "constituency_model_path": str(folder / "parser.pt"),
        "constituency_pretrain_path": vectors,
    }


@pytest.fixture(scope="module")
def stanza_parser(stanza_options):
    return Stanza("es", **stanza_options)


def constituents(node, start):
    """The spans of a Stanza tree whose first leaf has the index `start`."""
    spans = {(start, start + len(node.leaf_labels()))}
    for child in node.children:
        spans |= constituents(child, start)
        start += len(child.leaf_labels())
    return spans


def test_stanza_s_constituents_arrive_at_our_words(stanza_parser, bert):
    one, many = Explainer(*bert, parser=stanza_parser).explain_many(["awful", SPANISH.replace(" ", " \t ")])
    assert many.words == "Sr . Gil vino del mar . Ana no vino .".split()
    assert many.settings["parser"] == "stanza" and len(one.phrases) == 1

    first, second = (sentence.constituency for sentence in stanza_parser.pipeline(SPANISH).sentences)
    assert first.leaf_labels() == "Sr. Gil vino de el mar .".split()
    leaves = constituents(first, 0) | constituents(second, 7)
    assert len(leaves) > 11 + 2, "the parse must hold more than the leaves and their sentences"
    our_word = [0, 2, 3, 4, 5, 5, 6, 7, 8, 9, 10, 11]  # at each leaf: "Sr." is two words, and "el" is none
    expected = {(our_word[start], our_word[end]) for start, end in leaves} - {(5, 5)}
    assert set(many.tree.spans) == expected | {(0, 11), (0, 1), (1, 2)}


def test_stanza_s_offsets_survive_odd_text(stanza_parser):
    odd = [
        Text.split("a\x85b \x97 \u200b\n\n我不 🙂 " + "!" * 5000),
        Text.split("\x97"),
        Text.join(["a", "", "b\u00a0c"]),
    ]
    *trees, last = stanza_parser.parse([*odd, Text.split(SPANISH)], None)
    assert [tree.n_words for tree in trees] == [len(text) for text in odd]
    assert [last] == stanza_parser.parse([Text.split(SPANISH)], None)


def test_stanza_runs_where_it_is_told(stanza_options, monkeypatch):
    monkeypatch.setattr("stanza.pipeline.core.default_device", lambda: "cuda")
    parser = Stanza("es", **stanza_options)
    settings = parser.settings()
    assert parser.pipeline.device == "cpu"
    parser.use_device("cpu:0")
    assert parser.pipeline.device == "cpu:0"

    pinned = Stanza("es", device="cpu:0", **stanza_options)
    pinned.use_device("cuda")
    assert pinned.pipeline.device == "cpu:0"
    assert parser.settings() == pinned.settings() == settings


def test_a_language_without_a_parser_is_refused_before_stanza_loads(monkeypatch):
    monkeypatch.setitem(sys.modules, "stanza", None)  # importing it now fails
    with pytest.raises(UserError, match=r"'fr', only for da, de, .* zh-hans.*parser=induced"):
        Stanza("fr").settings()


@pytest.mark.parametrize(
    ("language", "options", "code"),
    [("zh", {}, "zh-hans"), ("English", {}, "en"), ("fr", {"constituency_model_path": "mine.pt"}, "fr")],
)
def test_languages_that_reach_stanza(language, options, code, tmp_path):
    with pytest.raises(UserError, match=f"Cannot load Stanza's parser for '{code}'"):
        Stanza(language, dir=str(tmp_path), download_method=None, **options).settings()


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


@pytest.fixture(scope="module")
def spacy_parser(tmp_path_factory):
    """A real spaCy pipeline that has learnt three texts by heart."""
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    pipeline = spacy.blank("en")
    pipeline.add_pipe("parser", config={"min_action_freq": 1})
    examples = []
    for text, heads in [
        ("the dog bit a man", [1, 2, 2, 4, 2]),
        ("The director's cut wasn't very good", [1, 3, 1, 4, 4, 4, 7, 4]),
        ("Mr. Smith left we stayed", [1, 2, 2, 4, 4]),
    ]:
        labels = ["ROOT" if head == token else "dep" for token, head in enumerate(heads)]
        examples.append(Example.from_dict(pipeline.make_doc(text), {"heads": heads, "deps": labels}))
    optimizer = pipeline.initialize(lambda: examples)
    for _ in range(40):
        pipeline.update(examples, sgd=optimizer)
    folder = tmp_path_factory.mktemp("spacy")
    pipeline.to_disk(folder)
    return Spacy(model=str(folder))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the dog bit a man", {"the dog", "bit a man", "a man"}),
        (
            "The director's cut wasn't very good",
            {"The director's", "The director's cut", "wasn't very good", "very good"},
        ),
        ("Mr. Smith left we stayed", {"Mr.", "Mr. Smith", "Mr. Smith left", "we stayed"}),
    ],
)
def test_spacy_s_tokens_sentences_and_dependencies_become_phrases(spacy_parser, text, expected):
    assert phrases(spacy_parser, text) == expected


def test_trees_over_our_words_and_over_the_parser_s_own_are_cached_apart(spacy_parser, stanza_parser):
    assert spacy_parser.settings()["tokens"] == stanza_parser.settings()["tokens"] == "own"


class Bracketed(TokenizingParser):
    """Gives the tree that it was made with, whose leaves spell the string."""

    def __init__(self, tree):
        self.bracketing = Bracketing.read(tree)

    def parse_strings(self, strings):
        (string,) = strings
        starts = [start for start, _ in self.bracketing.locate(string).spans]
        return [Parse(starts, list(self.bracketing.labels))]


@pytest.mark.parametrize(
    ("text", "tree", "expected"),
    [
        ("The dog's barking loudly", "(S (NP The dog) (VP 's (VP barking loudly)))", {"The dog's", "barking loudly"}),
        ("He's very good", "(S He (VP 's (ADJP very good)))", {"very good"}),
        ("a New York-based firm", "(NP a (ADJP (NP New York) - based) firm)", {"New York-based"}),
        ("the anti-gun lobby", "(NP the anti - (NP gun lobby))", set()),
        ("我不喜欢电影", "(IP 我 (VP 不 (VP 喜欢 电影)))", {"不喜欢电影", "喜欢电影", "喜欢", "电影"}),
        (Text("我不喜欢电影", ((0, 1), (1, 4), (4, 6))), "(IP 我 (VP 不 (VP 喜欢 电影)))", {"不喜欢电影"}),
        (Text.join(["<user>", "is", "n't", "here"]), "(S user (VP is n't here))", {"is n't here"}),
    ],
)
def test_a_boundary_inside_a_word_moves_to_its_end(text, tree, expected):
    assert phrases(Bracketed(tree), text) == expected


class Characters(TokenizingParser):
    """Each character is a token, and each string a right-branching sentence."""

    def parse_strings(self, strings):
        self.strings = strings
        for string in strings:
            yield Parse(list(range(len(string))), [(start, len(string)) for start in range(len(string))])


def test_a_parser_reads_whole_lines_of_tidy_text():
    parser = Characters()
    parser.parse([Text.split(" Stop.  Go\thome.\r\n\nNow " + "!" * 5000), Text.split("It's fine")], None)
    assert parser.strings == ["Stop. Go home.", "Now " + "!" * 50, "It's fine"]


def test_a_long_line_is_cut_between_sentences():
    parser = Characters()
    parser.parse([Text.split("We all went back home again. " * 30)], None)  # 7 words each
    assert [string.count("We all went back home again.") for string in parser.strings] == [28, 2]


@given(st.text(min_size=1).filter(str.strip))
def test_tokens_smaller_than_words_give_the_same_tree_as_words(string):
    text = Text.split(string.replace("\n", "x"))
    (tree,) = Characters().parse([text], None)
    assert {(start, len(text)) for start in range(len(text))} == {span for span in tree.spans if span[1] == len(text)}


@pytest.mark.parametrize("parser", [RightBranching(), Induced(), Characters()], ids=["right", "induced", "tokenizing"])
def test_depth_does_not_grow_with_length(parser):
    (tree,) = parser.parse([Text.split("word " * 20_000)], lambda *_: [np.zeros((20_000, 2))])
    assert tree.heights[0] == 200 + 1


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


def test_a_stanza_file_cannot_run_code(tmp_path):
    class Writes:
        def __reduce__(self):
            return open, (str(tmp_path / "written"), "w")

    torch.save({"emb": Writes()}, tmp_path / "model.pt", _use_new_zipfile_serialization=False)
    torch_load = torch.load
    with reading_stanza_files(), pytest.raises(UnpicklingError, match="open"):
        torch.load(tmp_path / "model.pt", weights_only=True)
    assert not (tmp_path / "written").exists()
    assert torch.load is torch_load
