import gzip
import json
import subprocess
import sys
import tracemalloc
from collections import Counter

import datasets
import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from idg_lightning import UserError
from idg_lightning.data import files
from idg_lightning.data.corpus import Corpus, fingerprint

CLEAN = 'text,label\nNA,0\nnull,1\n007,0\n"a, b; ""c""\nd",1\n'
POSTS = [("NA", 0), ("null", 1), ("007", 0), ('a, b; "c"\nd', 1)]


def load(tmp_path, content, name="posts.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return files.load(str(tmp_path / name), **options)


def marked(post):
    return [word for word, share in zip(post.text.words, post.rationale, strict=True) if share]


def texts(posts):
    return [post.text.string for post in posts]


def rows_of(**columns):
    return list(enumerate((dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)), 1))


def labelled(labels, column="label", **options):
    return files.from_rows(rows_of(text=["a"] * len(labels), **{column: labels}), "rows", **options)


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
        ("posts.json", json.dumps([{"text": text, "label": label} for text, label in POSTS], indent=2)),
        ("posts.json", "\n".join(json.dumps({"text": text, "label": label}) for text, label in POSTS)),
        ("posts.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("posts.csv", "Review,\n" + CLEAN),
        ("posts.csv", "Review\n" + CLEAN.replace("label", "sentiment")),
        ("posts.csv", CLEAN.replace("label", "labels")),
        ("posts.csv", CLEAN.replace("text", "Comment Text") + "Total,2\n\n"),
        ("posts.txt", CLEAN),
        ("posts.txt", 'text\tlabel\nNA\t0\nnull\t1\n007\t0\n"a, b; ""c""\nd"\t1\n'),
        ("posts", 'label\ttext\r\n0\tNA\r\n1\tnull\r\n0\t007\r\n1\t"a, b; ""c""\nd"\r\n'),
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
        ("body,type,label\nyou fool,comment,insult\nnice day,post,harmless\n", "columns are: body, type, label"),
        ("body,type\n\nyou fool,comment\nnice day,post\n", "columns are: body, type"),
        ("Review,,\nkey,body,kind\n1,you fool,a\n2,nice day,b\n", "columns are: key, body, kind"),
        ("body\nhello\nno, comment\nbye\n", "no column named text"),
        ("ham,nice day\nspam,win now\n", "no header, give each column's position"),
        ("question,sentence,label\na,b,0\n", "may hold pairs.*--text-pair-column"),
        ("text,class,sentiment\na,x,y\n", "both 'class' and 'sentiment'.*--label-column none"),
        ("text,sentiment\na,0.83\nb,0\n", "Row 2 .* '0.83', which is a share.*--label-column none"),
        ('text,label\na,1\nb,"1,2"\n', "Row 3 .* '1,2', which is a share or several labels"),
        ('text,label\na,rude\nb,spam\nc,"rude, spam"\n', "Row 4 .* several labels"),
        ('text,label\na,"[0, 1]"\n', "Row 2 .* several labels"),
        ("text,label\na,-1\nb,1\n", r"may be a class.*\[-1,1\]"),
        ("text,label\na,-1\nb,0\nc,1\nd,-1\n", r"may be a class.*\[-1,0,1\].*\[0,1\]"),
        ("text,label,split\na,0,train\nb,1,extra\n", "Row 3 .* 'extra'.*train=false"),
        ('text,rationale\nyou are a big fool,"3,4"\n', "seems to count words.*indices_from_1"),
        ("text,rationale\nyou big fool,0 2 2\n", "mask with numbers above 1"),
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


def test_a_title_does_not_hide_the_header(tmp_path):
    corpus = load(tmp_path, "Review,,\nid,text,label\n7,you fool,insult\n")
    assert [(post.id, post.text.string) for post in corpus.splits["test"]] == [("7", "you fool")]
    assert "The header is row 2" in corpus.notes[0]


def test_a_row_of_data_is_not_a_header(tmp_path):
    content = "body,type,label\nyou fool,comment,insult\nnice day,post,harmless\n"
    assert texts_and_labels(load(tmp_path, content, columns={"text": "body"})) == [("you fool", 1), ("nice day", 0)]
    assert texts(load(tmp_path, "text\nno, comment\nfine\n").splits["test"]) == ["no, comment", "fine"]
    assert texts(load(tmp_path, ",text\n0,comment\n1,post\n").splits["test"]) == ["comment", "post"]


def test_quotes_in_a_tsv_do_not_join_rows(tmp_path):
    corpus = load(tmp_path, 'text\tlabel\n"so it starts\t0\nmiddle\t1\nand ends"\t0\n', "posts.tsv")
    assert texts_and_labels(corpus) == [('"so it starts', 0), ("middle", 1), ('and ends"', 0)]
    for unclear in ('text\n"so it starts\nand ends"\n', 'text\tlabel\n"two\nlines"\t0\n"so" what\t1\n'):
        with pytest.raises(UserError, match="may join several lines"):
            load(tmp_path, unclear, "posts.tsv")


@pytest.mark.parametrize("name", ["SMS", "sms.txt", "sms.tsv", "sms.txt.gz"])
def test_tab_columns_without_a_header(tmp_path, name):
    content = b'spam\t"Win, now\nham\tcomment\nham\tsee you, then\n'
    content = gzip.compress(content) if name.endswith(".gz") else content
    with pytest.raises(UserError, match="position"):
        load(tmp_path, content, name)
    corpus = load(tmp_path, content, name, columns={"text": 2, "label": "1"})
    assert texts_and_labels(corpus) == [('"Win, now', 1), ("comment", 0), ("see you, then", 0)]


def test_positions(tmp_path):
    columns = {"text": 1, "label": 2}
    for content in (CLEAN, CLEAN.removeprefix("text,label\n")):
        assert texts_and_labels(load(tmp_path, content, columns=columns)) == POSTS
    assert texts_and_labels(load(tmp_path, "a, b;0\nc, d;1\n", columns=columns)) == [("a, b", 0), ("c, d", 1)]
    assert texts(load(tmp_path, "0,1\nham,fine\n", columns={"text": "1"}).splits["test"]) == ["fine"]
    assert texts(load(tmp_path, "a, b\nc\nd\n", columns={"text": 1}).splits["test"]) == ["a, b", "c", "d"]
    first_unlabelled = load(tmp_path, "total\nb\t0\nc\t1\n", "posts.txt", columns=columns)
    assert texts_and_labels(first_unlabelled) == [("total", None), ("b", 0), ("c", 1)]
    with pytest.raises(UserError, match="position from 1 to 2"):
        load(tmp_path, "a,0\nb,1\n", columns={"text": 3})


def test_a_stray_tab_or_comma_leaves_lines_whole(tmp_path):
    lines = ["review, as promised", "comment\tb", "\tindented", "ends\t"]
    assert texts(load(tmp_path, "\n".join(lines), "posts.txt").splits["test"]) == lines


def test_excel(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["About this export"])
    sheet = workbook.create_sheet("Posts")
    for cells in (["Review"], [], ["Text", "Label"], *POSTS):
        sheet.append(cells)
    workbook.save(tmp_path / "posts.xlsx")
    corpus = files.load(tmp_path / "posts.xlsx")
    assert texts_and_labels(corpus) == POSTS
    assert corpus.splits["test"][0].id == "row 4" and "'Posts' is read" in corpus.notes[-1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("posts.xlsx", CLEAN, "Cannot read posts.xlsx"),
        ("posts.parquet", CLEAN, "Cannot read posts.parquet"),
        ("posts.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-12], "not a whole gzip file"),
        ("posts.json", '{"text": ["one", "two"]}', "one JSON object of lists"),
        ("posts.json", '[{"text": "a"},\n', "Line 2 .* not valid JSON"),
        ("posts.jsonl", '{"text": "a", "Text": "b"}', "two columns named 'text'"),
    ],
)
def test_broken_formats(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, content, name)


def test_binary_parquet_is_text(tmp_path):
    parquet.write_table(
        pa.table({"text": ["café".encode()], "label": [b"ham"], "image": [b"\xff"]}), tmp_path / "a.parquet"
    )
    corpus = files.load(tmp_path / "a.parquet")
    assert (texts(corpus.splits["test"]), corpus.classes) == (["café"], ["ham"])


def test_half_an_emoji(tmp_path):
    corpus = load(tmp_path, '{"text": "ok \\ud83d\\ude42", "x": NaN}\n{"text": "cut \\ud83d"}\n', "posts.jsonl")
    assert texts(corpus.splits["test"]) == ["ok 🙂", "cut \ufffd"]
    assert "1 of the rows, first in row 2" in corpus.notes[0]


def test_a_folder_of_csv_files_stays_as_typed(tmp_path):
    (tmp_path / "train.csv").write_text("text,label\n007,0\n1.50,1\n")
    (tmp_path / "test.csv").write_text(CLEAN)
    corpus = files.load(tmp_path)
    assert (texts(corpus.splits["train"]), texts_and_labels(corpus)) == (["007", "1.50"], POSTS)


@pytest.mark.parametrize(
    ("labels", "classes", "stated"),
    [
        (["0", "1", "-1", "NA", "NULL", ""], ["0", "1"], True),
        ([2, 10, -1, -1], ["2", "10"], True),
        ([-2, -1, 0, 1], ["-2", "-1", "0", "1"], True),
        (["Racism", "none", "N/A", "-1"], ["none", "racism"], False),
        (["+", "-"], ["+", "-"], False),
        (["Yes", "no"], ["no", "yes"], True),
        (np.array([True, False]), ["false", "true"], True),
        (np.array([1, np.nan, 0], dtype=np.float32), ["0", "1"], True),
        ([-1, -1], [], False),
    ],
)
def test_classes(labels, classes, stated):
    corpus = labelled(labels)
    assert (corpus.classes, corpus.stated_order) == (classes, stated)


def test_listed_classes_settle_what_is_a_label():
    corpus = labelled(["NA", "EU", "-1", "null", "-1"], classes=["NA", "EU"], positive="eu")
    assert [post.label for post in corpus.splits["test"]] == [0, 1, None, None, None]
    assert (corpus.stated_order, corpus.positive, corpus.notes) == (True, "EU", ["3 rows have no label (-1, null)."])
    assert [post.label for post in labelled([1, -1], classes=[-1, 1]).splits["test"]] == [1, 0]
    with pytest.raises(UserError, match="Choose from: ham, spam"):
        labelled(["ham", "spam"], positive="toxic")
    with pytest.raises(UserError, match="may be a class"):
        labelled([0, 1, -1], "sentiment")


def test_one_column_a_class(tmp_path):
    content = "id,comment_text,Toxic,insult,score,likes\n0,a,1,TRUE,0.5,1\n1,b,0,-1,1,7\n"
    corpus = load(tmp_path, content, positive="TOXIC")
    assert (corpus.flags, corpus.shares, corpus.positive) == (["toxic", "insult"], ["score"], "toxic")
    assert [post.flags for post in corpus.splits["test"]] == [{"toxic": True, "insult": True}, {"toxic": False}]
    assert load(tmp_path, content.replace("TRUE", "FALSE")).fingerprint() != corpus.fingerprint()
    with_label = load(tmp_path, content, columns={"label": "toxic"})
    assert (with_label.flags, with_label.shares, with_label.splits["test"][0].flags) == ([], [], None)
    assert "nothing is trained" in load(tmp_path, "text,verdict\na,rude\n", train=None).notes[0]


@pytest.mark.parametrize("content", ["nice day,0\nyou fool,1\n", "__label__ok nice day\n__label__rude you fool\n"])
def test_labels_inside_plain_lines_are_not_read_as_text(tmp_path, content):
    with pytest.raises(UserError, match="a label beside its text"):
        load(tmp_path, content, "posts.txt")


def test_a_text_named_total_is_a_text(tmp_path):
    assert texts_and_labels(load(tmp_path, "text,label\ntotal,0\nrubbish,1\n")) == [("total", 0), ("rubbish", 1)]


def test_a_mistyped_flag_is_named():
    corpus = labelled([0, 1, 0, 1, "o"], "toxic")
    assert corpus.flags == [] and "'toxic' is not read as labels, since row 5" in corpus.notes[0]


def test_a_data_set_that_describes_its_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    folder = tmp_path / "set"
    folder.mkdir()
    (folder / "test.csv").write_text(CLEAN)
    features = [{"name": "text", "dtype": "string"}, {"name": "label", "dtype": {"class_label": {"names": ["z", "a"]}}}]
    (folder / "README.md").write_text(f"---\ndataset_info: {json.dumps({'features': features})}\n---\n")
    corpus = files.load(folder)
    assert (texts_and_labels(corpus), corpus.classes, corpus.stated_order) == (POSTS, ["z", "a"], True)


def test_targets_are_read_only_when_named(tmp_path):
    def read(column):
        corpus = load(tmp_path, "text,label,target\na,Rude,Insult\nb,NA,\n", columns={"target": column})
        return [post.target for post in corpus.splits["test"]], corpus.fingerprint()

    targets, fingerprints = zip(read(None), read("target"), read("label"), strict=True)
    assert targets == ([None, None], ["Insult", None], ["Rude", None])
    assert len(set(fingerprints)) == 3


@pytest.mark.parametrize(
    ("cell", "form"),
    [
        ([[10, 18]], "auto"),
        ("10, 18", "auto"),
        ("[[10 13]\n [14 18]]", "auto"),
        ([{"start": 10, "end": 18}], "auto"),
        (np.array([[10, 18]]), "auto"),
        (((10, 13), (14, 18)), "auto"),
        (np.array([False, False, False, True, True, False]), "auto"),
        ("Big fool", "auto"),
        ("fool; big", "auto"),
        ("['big', 'fool']", "auto"),
        (["big fool"], "auto"),
        ("3,4", "indices"),
        ("4,5", "indices_from_1"),
    ],
)
def test_forms_of_a_rationale(cell, form):
    rows = rows_of(text=["you are a big fool foolishly"], rationale=[cell])
    assert marked(files.from_rows(rows, "rows", rationale_form=form).splits["test"][0]) == ["big", "fool"]


def test_a_column_settles_the_form():
    def read(*cells):
        rows = rows_of(text=["silly you are a big fool"] * len(cells), rationale=cells)
        return [post.rationale_fault or marked(post) for post in files.from_rows(rows, "rows").splits["test"]]

    assert read("4,5", "0", "0,3", "9") == [["big", "fool"], ["silly"], ["silly", "a"], "wrong length"]
    assert read("fool", "silly", "oaf") == [["fool"], ["silly"], "not in the text"]


@pytest.mark.parametrize("span", ["[[12, 15]]", "[[9, 12]]"], ids=["counted as written", "converted later"])
def test_offsets_after_windows_line_breaks(tmp_path, span):
    (post,) = load(tmp_path, f'text,spans\r\n"hi\r\n\r\n\r\nyou oaf of a man","{span}"\r\n').splits["test"]
    assert marked(post) == ["oaf"]


def split_file(**labels):
    """Twenty texts for each split, with labels taken in turn from its list."""
    lines = ["text,label,split"]
    for split, cycle in labels.items():
        lines += [f"{split} {index},{cycle[index % len(cycle)]},{split}" for index in range(20)]
    return "\n".join(lines)


def origins(corpus):
    return {split: Counter(post.text.words[0] for post in posts) for split, posts in corpus.splits.items()}


def test_a_split_without_labels_is_left_out(tmp_path):
    corpus = load(tmp_path, split_file(train=[0, 1], test=[0, 1], unsupervised=[-1]), train=None)
    assert origins(corpus) == {"train": {"train": 18}, "val": {"train": 2}, "test": {"test": 20}}
    assert "The split 'unsupervised' (20 rows) has no labels and is left out." in corpus.notes


def test_hidden_test_labels(tmp_path):
    glue = split_file(train=[0, 1], validation=[0, 1], test=[-1])
    corpus = load(tmp_path, glue, train=True)
    assert origins(corpus) == {"train": {"train": 18}, "val": {"train": 2}, "test": {"validation": 20}}
    assert any("labels are hidden" in note for note in corpus.notes)
    assert origins(load(tmp_path, glue)) == {"train": {"train": 20}, "val": {}, "test": {"validation": 20}}
    without_val = load(tmp_path, split_file(train=[0, 1], test=[""]), train=True)
    assert origins(without_val) == {"train": {"train": 16}, "val": {"train": 2}, "test": {"train": 2}}


def test_unlabelled_rows_do_not_block_training(tmp_path):
    corpus = load(tmp_path, split_file(train=[0, 1, 1, "NA"], dev_a=[0, 1, 1, ""], test=[0, 1]), train=True)
    assert [len(posts) for posts in corpus.splits.values()] == [15, 15, 20]
    assert "The train split leaves out 5 rows with no label." in corpus.notes


def test_a_post_file_gives_what_load_gives(tmp_path):
    corpus = load(tmp_path, split_file(train=[0, 1, 1, 1], test=[0, 1], unsupervised=[-1]))
    file = files.PostFile(tmp_path / "posts.csv")
    assert (file.class_counts, file.all_have_trees) == ([15, 25], False)
    assert file.sizes == {"train": 20, "val": 0, "test": 20, "unsupervised": 20}
    assert list(file.posts("train")) == corpus.splits["train"] and len(list(file.posts())) == 60
    streamed = fingerprint((("test", post) for post in file.posts("train")), corpus.classes)
    assert streamed == Corpus({"test": corpus.splits["train"]}, corpus.classes).fingerprint()


def test_stored_runs_keep_their_fingerprint():
    assert files.load_sample().fingerprint() == "e461f9a7553d3f42a6c62775205bba38"


@pytest.mark.parametrize("name", ["posts.csv", "posts.txt", "posts.jsonl"])
def test_a_post_file_does_not_hold_its_texts(tmp_path, name):
    path = tmp_path / name
    path.write_text("text\n" * (name == "posts.csv") + f'"{"a" * 2000}"\n' * 2000)
    tracemalloc.start()
    n_posts = sum(1 for _ in files.PostFile(path).posts())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert n_posts == 2000 and peak < path.stat().st_size / 4


def test_a_csv_needs_no_heavy_library():
    code = "import sys; from idg_lightning.data import files; files.load_sample(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "pandas", "datasets", "pyarrow", "openpyxl"} & set(modules)


def test_real_toxic_spans(real_data):
    posts = files.load(f"{real_data('TOXIC_SPANS_DIR')}/tsd_trial.csv").splits["test"]
    assert len(posts) == 690
    assert [word for word, mark in zip(posts[0].text.words, posts[0].rationale, strict=True) if mark] == [
        "moron",
        "bigot",
    ]
