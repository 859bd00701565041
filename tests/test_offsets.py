"""Offsets worked out for tokenizers that give none."""

import random
import time
from pathlib import Path

import pytest
import transformers as hf

from idg_lightning.backends.offsets import token_spans
from tests.tiny import make_tokenizer, sample_rows

TWEET_WORDS = ("@USER", "HTTPURL", "can", "not", "n't", "'s", "...")
LONG_TEXT_WORDS = 20_000
LONG_TEXT_SECONDS = 15  # generous for a busy machine; quadratic alignment takes minutes


def sample_words():
    return sorted({word for row in sample_rows() for word in row["text"].split()})


def write_fastbpe(folder):
    """Files in which each word of the sample is one token, and printable ASCII can be spelled out."""
    letters = [chr(code) for code in range(33, 127)]
    words = [*TWEET_WORDS, *sample_words()]
    merges = []
    pieces = [*letters, *(f"{letter}@@" for letter in letters), *words]
    for word in words:
        # Every split of every stretch is a merge, so no order of merging gets stuck short of the word.
        symbols = [*word[:-1], f"{word[-1]}</w>"]
        for start in range(len(word)):
            for end in range(start + 2, len(word) + 1):
                pieces.append(word[start:end] + "@@" * (end < len(word)))
                cuts = range(start + 1, end)
                merges += [f"{''.join(symbols[start:cut])} {''.join(symbols[cut:end])}" for cut in cuts]
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    files = {folder / "vocab.txt": pieces, folder / "bpe.codes": merges}
    for path, lines in files.items():
        path.write_text("".join(f"{line} 1\n" for line in dict.fromkeys(lines)), encoding="utf-8")
    return [str(path) for path in files]


def make_bertweet_tokenizer(folder, **options):
    return hf.BertweetTokenizer(*write_fastbpe(folder), **options)


class WithoutOffsets:
    is_fast = False

    def __init__(self, tokenizer):
        self.tokenize, self.unk_token = tokenizer.tokenize, tokenizer.unk_token


def covered(tokenizer, string):
    spans = token_spans(tokenizer, string)
    assert len(spans) == len(tokenizer(string, add_special_tokens=False)["input_ids"])
    assert all(0 <= start <= end <= len(string) for start, end in spans)
    assert [start for start, _ in spans] == sorted(start for start, _ in spans)
    return [string[start:end] for start, end in spans]


def distinct(tokenizer, string):
    """The stretches covered, each once however many tokens share it."""
    covered(tokenizer, string)
    return [string[start:end] for start, end in dict.fromkeys(token_spans(tokenizer, string))]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return make_bertweet_tokenizer(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def normalising(tmp_path_factory):
    return make_bertweet_tokenizer(tmp_path_factory.mktemp("normalising"), normalization=True)


def test_each_word_of_the_sample_is_one_known_token(plain):
    string = " ".join(sample_words())
    assert covered(plain, string) == sample_words()
    assert plain.unk_token_id not in plain(string)["input_ids"]


@pytest.mark.parametrize(
    ("string", "expected"),
    [
        ("", []),
        (" \t ", []),
        ("  not \t QZ", ["not", "Q", "Z"]),
        ("我不 not É😀", ["我", "不", "not", "É", "😀"]),
        ("Q\nZ", ["Q", "\n", "Z"]),
        ("not <unk> <mask>can", ["not", "<unk>", "<mask>", "can"]),
        ("@@ ## not", ["@", "@", "#", "#", "not"]),
    ],
)
def test_bertweet_without_normalisation(plain, string, expected):
    assert covered(plain, string) == expected


@pytest.mark.parametrize(
    ("string", "expected"),
    [
        ("@userfoo @superuser: not", ["@userfoo", "@superuser", ":", "not"]),
        ("(https://example.org/curl) www.example.org", ["(", "https://example.org/curl", ")", "www.example.org"]),
        (f"https://example.org/{'not' * 99} not", [f"https://example.org/{'not' * 99}", "not"]),
        ("cannot can", ["can", "not", "can"]),
        ("Qn’t not… can", ["Q", "n’t", "not", "…", "can"]),
        ("can &amp; not", ["can", "&amp;", "not"]),
        ("Q!!!!!! !!", ["Q", "!", "!", "!!!!", "!", "!"]),
        ("1 2 3 Q . Z", ["1", "2", "3", "Q", ".", "Z"]),
    ],
)
def test_bertweet_with_normalisation(normalising, string, expected):
    assert covered(normalising, string) == expected


def test_the_name_of_an_emoji_lies_on_the_emoji(normalising):
    pytest.importorskip("emoji")
    string = "can😀😢not 😀"
    assert len(covered(normalising, string)) > len(string)
    assert distinct(normalising, string) == ["can", "😀", "😢", "not", "😀"]


def test_no_token_of_a_tweet_strays_from_its_word(normalising):
    odd = ["@bob", "@user_1:", "http://example.org/a", "😀face", "can't", "cannot", "it’s", "!!!!!", "&lt;3", "é我"]
    generator = random.Random(0)
    for _ in range(200):
        words = generator.choices(odd, k=6) + generator.choices(sample_words(), k=4)
        generator.shuffle(words)
        string = " ".join(words)
        parts = covered(normalising, string)
        spans = token_spans(normalising, string)
        found = [""] * len(words)
        for start, end in dict.fromkeys(spans):
            found[string.count(" ", 0, start)] += string[start:end]
        assert all(parts)
        assert found == words


def test_phobert(tmp_path):
    assert covered(hf.PhobertTokenizer(*write_fastbpe(tmp_path)), "not Việ can") == ["not", "V", "i", "ệ", "can"]


@pytest.mark.parametrize(
    ("tokens", "string", "expected"),
    [
        (
            {"Cafés up": ["caf", "es</w>", "up</w>"], "Cafés": ["caf", "es</w>"], "up": ["up</w>"]},
            "Cafés up",
            "Caf és up",
        ),
        ({"aé": ["▁a", "<0xC3>", "<0xA9>"]}, "aé", "a é é"),
    ],
)
def test_word_ends_and_byte_fallback(tokens, string, expected):
    class Listed:
        unk_token = "<unk>"

        def tokenize(self, text):
            return tokens.get(text, [])

    assert [string[start:end] for start, end in token_spans(Listed(), string)] == expected.split()


@pytest.mark.parametrize("string", ["Hi  thére,\n我 😀", " Ġ ## @@ Â£\u00a0ß"])
def test_bytes_and_characters(string):
    assert covered(hf.CanineTokenizer(), string) == list(string)
    assert covered(hf.ByT5Tokenizer(), string) == [letter for letter in string for _ in letter.encode()]


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "gpt2"])
def test_spans_are_those_of_a_fast_tokenizer(family):
    tokenizer = make_tokenizer(family)
    odd = ["Café", "我不他", "😀", "a😀b", "DON'T", "@bob", "http://example.org", "!!!!!", "###", "Привет", "x€y"]
    words = sample_words()
    generator = random.Random(0)
    for _ in range(200):
        chosen = generator.choices(odd, k=4) + generator.choices(words, k=6)
        generator.shuffle(chosen)
        string = "".join(word + generator.choice([" ", " ", "  ", ", "]) for word in chosen)
        truth = tokenizer(string, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        spans = token_spans(WithoutOffsets(tokenizer), string)
        for token, span, (start, end) in zip(tokenizer.tokenize(string), spans, truth, strict=True):
            text = string[start:end]
            # Fast tokenizers disagree on spaces, and lend a bare word marker the next letter.
            if token == "▁" or not text.strip():
                assert not string[slice(*span)].strip(), string
            else:
                assert span == (end - len(text.lstrip()), end), (string, token)


@pytest.mark.parametrize("separator", [" ", ","])
def test_a_long_text_takes_seconds(normalising, separator):
    words = random.Random(0).choices([*sample_words(), "@bob", "cannot", "it’s"], k=LONG_TEXT_WORDS)
    string = separator.join([*words, "not"])
    started = time.process_time()
    spans = token_spans(normalising, string)
    assert time.process_time() - started < LONG_TEXT_SECONDS
    assert spans[-1] == (len(string) - len("not"), len(string))
