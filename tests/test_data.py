import hashlib
import json
import threading
import zipfile
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

from idg_lightning import UserError
from idg_lightning.data import files, hatexplain, planted, sst
from idg_lightning.data.batches import LengthBuckets
from idg_lightning.data.corpus import stratified_subset

CLEAN = 'text,label\nNA,0\nnull,1\n007,0\n"a, b; ""c""\nd",1\n'
POSTS = [("NA", 0), ("null", 1), ("007", 0), ('a, b; "c"\nd', 1)]


def load(tmp_path, content, name="posts.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return files.load(str(tmp_path / name), **options)


def texts_and_labels(corpus):
    return [(post.text.string, post.label) for post in corpus.splits["test"]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("posts.csv", CLEAN),
        ("posts.csv", 'label, text\n0e0, NA\n１, null\n0, 007\n1, "a, b; ""c""\nd"\n'),
        ("POSTS.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n").replace("text,label", " Text , LABEL")),
        ("posts.csv", 'Export of "my" text, today\n\n' + CLEAN + "\n,\n"),
        ("posts.csv", 'sep=;\nlabel;text\n0,0;NA\n1,0;null\n\n0;007\n1;"a, b; ""c""\nd"\n'),
        ("posts.tsv", 'text\tlabel\nNA\t0\nnull\t1.0\n007\t0\ntext\tlabel\n"a, b; ""c""\nd"\t1\n'),
        ("posts.jsonl", "\n\n".join(json.dumps({"Text": text, "label": label}) for text, label in POSTS)),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    assert texts_and_labels(load(tmp_path, content, name)) == POSTS


def test_parquet_and_a_datasets_name(tmp_path):
    table = datasets.Dataset.from_list([{"text": text, "label": label} for text, label in POSTS])
    table = table.cast_column("label", datasets.ClassLabel(names=["spam", "ham"]))
    for split in ("train", "test"):
        table.to_parquet(tmp_path / "set" / f"{split}.parquet")
    for source in (tmp_path / "set" / "test.parquet", tmp_path / "set"):
        corpus = files.load(str(source))
        assert (texts_and_labels(corpus), corpus.classes) == (POSTS, ["spam", "ham"])
    assert len(corpus.splits["train"]) == 4


def test_unquoted_texts(tmp_path):
    expected = [('"so" a, b', None), ("c", None)]
    assert texts_and_labels(load(tmp_path, 'id\ttext\n1\t"so" a, b\n2\tc\n', "posts.tsv")) == expected
    assert texts_and_labels(load(tmp_path, "text\na, b\nc\n")) == [("a, b", None), ("c", None)]
    lines = load(tmp_path, '"so" a, b\n  \nc\n', "posts.txt")
    assert (texts_and_labels(lines), lines.skipped) == (expected, {"row 2": "empty text"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("body,label\na,0\n", "no column named text"),
        ("text,label\na, b,0\n", "Row 2 .* 3 cells"),
        ('text,label\n"a,0\nb,1\n', "stray quote"),
        ("text\ncafé\n".encode("cp1252"), "UTF-8"),
        ("text,tree\na,(S a\n", "Row 2 .* never closed"),
        ("text,split\na,holdout\n", "Row 2 .* split"),
        ("text,rationale\na,the first word\n", "Row 2 .* list of numbers"),
        ("text\n", "no texts"),
        ("text,label\na,0\nb,#DIV/0!\n", "Row 3 .* others are numbers"),
    ],
)
def test_unclear_files_are_refused_with_their_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, content)


def test_rationales(tmp_path):
    def read(*cells):
        posts = load(tmp_path, "text;rationale\n" + "".join(f"you fool!;{cell}\n" for cell in cells)).splits["test"]
        return [post.rationale or post.rationale_fault for post in posts]

    masks = read("[0, 1, 0]", "0 1", "[[0,1,0],[1,1,0]]", "[]", "[0, 0, 0]", "[1]", "")
    assert masks == [(0, 1, 0), (0, 1, 1), (0.5, 1, 0), "empty", "all zeros", "wrong length", None]
    assert read("[0, 1]", "[[4, 8]]", "[5]", "[99]") == [(1, 0, 0), (0, 1, 0), (0, 1, 0), "wrong length"]


def test_made_splits_are_stratified_and_do_not_leak(tmp_path):
    rows = "".join(f"text {index % 100},{'Spam' if index % 5 else 'ham'}\n" for index in range(200))
    splits = load(tmp_path, f"text,label\n{rows}", train=True).splits
    assert (
        Counter(post.label for post in splits["val"]) == Counter(post.label for post in splits["test"]) == {0: 4, 1: 16}
    )
    assert sum(len({post.text.string for post in posts}) for posts in splits.values()) == 100


def test_subsets_are_seeded_stratified_and_nested():
    posts = files.load_sample().splits["train"]
    small, large = (stratified_subset(posts, limit, seed=1) for limit in (10, 30))
    assert Counter(post.label for post in small) == {0: 5, 1: 5}
    assert all(post in large for post in small) and small != stratified_subset(posts, 10, seed=2)


@given(st.lists(st.integers(1, 50), min_size=1, max_size=90), st.integers(1, 8), st.integers(1, 7), st.booleans())
def test_ranks_share_posts_exactly_and_step_together(lengths, batch_size, ranks, shuffle):
    samplers = [LengthBuckets(lengths, batch_size, rank, ranks, shuffle, 0) for rank in range(ranks)]
    assert sorted(index for sampler in samplers for batch in sampler for index in batch) == list(range(len(lengths)))
    assert {len(list(sampler)) for sampler in samplers} == {len(samplers[0])}


def test_planted_labels_follow_from_the_rules_alone():
    for post in planted.load(files.load_sample()).splits["train"]:
        text = post.text.string
        unnegated = planted.NEGATED in text and f"{planted.NEGATION} {planted.NEGATED}" not in text
        assert post.label == (planted.TOKEN in text or (planted.LEFT in text and planted.RIGHT in text) or unnegated)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("IDG_CACHE_DIR", str(tmp_path / "cache"))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_hatexplain_is_downloaded_once_checked_and_prepared(tmp_path, server, monkeypatch):
    def record(name, labels, words, rationales=()):
        votes = [{"label": label, "target": ["Women"] if label != "normal" else []} for label in labels.split()]
        return {"post_id": name, "annotators": votes, "post_tokens": words, "rationales": rationales}

    records = [
        record("1_gab", "hatespeech hatespeech normal", ["you", "\u200d", "🙂"], [[1, 0, 0], [1, 0, 1], [1]]),
        record("2_gab", "hatespeech offensive normal", ["undecided"]),
        record("3_twitter", "offensive offensive normal", ["rude"]),
        record("4_x", "normal normal normal", ["🎪"]),
    ]
    divisions = {"train": ["1_gab", "2_gab", "3_twitter"], "val": [], "test": ["4_x"]}
    for name, content in zip(hatexplain.BLOB_IDS, ({one["post_id"]: one for one in records}, divisions), strict=True):
        (tmp_path / name).write_text(json.dumps(content))
    monkeypatch.setattr(hatexplain, "URL", server)
    with pytest.raises(UserError, match=r"not the expected file.*HATEXPLAIN_DIR"):
        hatexplain.load()
    for name in hatexplain.BLOB_IDS:
        content = (tmp_path / name).read_bytes()
        monkeypatch.setitem(
            hatexplain.BLOB_IDS, name, hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
        )
    corpus = hatexplain.load()
    (post,) = corpus.splits["train"]
    assert (post.text.words, post.rationale, post.communities) == (("you", "<u200d>", "🙂"), (1, 0, 0.5), ("Women",))
    assert "🙂" in corpus.added_tokens and "🎪" not in corpus.added_tokens
    (tmp_path / "dataset.json").unlink()
    assert [post.label for post in hatexplain.load(task="three").splits["train"]] == [1, 2]


def test_sst_is_read_from_its_archive(tmp_path, server, monkeypatch):
    with zipfile.ZipFile(tmp_path / "sst.zip", "w") as archive:
        for name in sst.FILES.values():
            archive.writestr(f"trees/{name}", "(3 (2 not) (0 bad))\n(2 (2 a) (2 film))\n")
    monkeypatch.setattr(sst, "URL", f"{server}/sst.zip")
    (post,) = sst.load().splits["val"]
    assert (post.label, post.phrase_labels) == (1, {(0, 1): 0, (1, 2): -2, (0, 2): 1})


def test_real_hatexplain(real_data):
    corpus = hatexplain.load(real_data("HATEXPLAIN_DIR"))
    assert [len(posts) for posts in corpus.splits.values()] == [10_999, 1_374, 1_376]
    assert any(0 < share < 1 for post in corpus.splits["test"] for share in post.rationale or ())


def test_real_sst(real_data):
    assert [len(posts) for posts in sst.load(real_data("SST_DIR")).splits.values()] == [6_920, 872, 1_821]


def test_real_toxic_spans(real_data):
    posts = files.load(f"{real_data('TOXIC_SPANS_DIR')}/tsd_trial.csv").splits["test"]
    assert len(posts) == 690
    assert [word for word, mark in zip(posts[0].text.words, posts[0].rationale, strict=True) if mark] == [
        "moron",
        "bigot",
    ]
