import hashlib
import json
import threading
import zipfile
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idg_lightning import UserError
from idg_lightning.data import files, hatexplain, planted, sst
from idg_lightning.data.corpus import stratified_subset
from idg_lightning.data.sampler import LengthBuckets


def test_subsets_are_seeded_stratified_and_nested():
    posts = files.load_sample().splits["train"]
    small, large = (stratified_subset(posts, limit, seed=1) for limit in (10, 30))
    assert Counter(post.label for post in small) == {0: 5, 1: 5}
    assert all(post in large for post in small) and small != stratified_subset(posts, 10, seed=2)


@given(st.lists(st.integers(1, 50), min_size=1, max_size=90), st.integers(1, 8), st.integers(1, 7), st.booleans())
def test_ranks_share_posts_exactly_and_step_together(lengths, batch_size, ranks, shuffle):
    samplers = [LengthBuckets([lengths], [batch_size], rank, ranks, shuffle, 0) for rank in range(ranks)]
    assert sorted(index for sampler in samplers for _, batch in sampler for index in batch) == list(range(len(lengths)))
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


def test_a_download_that_is_cut_off_says_so_and_is_not_kept(tmp_path, server, monkeypatch):
    def send_half(handler):
        handler.send_response(200)
        handler.send_header("Content-Length", "100")
        handler.end_headers()
        handler.wfile.write(b"{")

    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", send_half)
    monkeypatch.setattr(hatexplain, "URL", server)
    with pytest.raises(UserError, match=r"cut off\. Run the command again"):
        hatexplain.load()
    assert not list(tmp_path.rglob("*.json"))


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
