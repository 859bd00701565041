"""Tiny models of each family, with real tokenizers of each kind, built without a download."""

import csv
from functools import cache
from pathlib import Path

import torch
import transformers as hf
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

import idg_lightning

SAMPLE = Path(idg_lightning.__file__).parent / "data" / "sample.csv"
FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta", "modernbert", "xlnet", "gpt2")
MAX_TOKENS = 64
MULTI_LABEL = "multi_label_classification"
QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "accelerator": "cpu"}

# Texts that try to act on a page, a terminal and a spreadsheet.
MARKUP = "<user> said <!-- hi --> & <b>bye</b> </script> $5 or $6"
ESCAPES, SPELLED = "[red]zebra \x1b[2J\x1b]0;title\x07", r"[red]zebra \x1b[2J\x1b]0;title\x07"
FORMULA = "=SUM(A1) @zebra"


def sample_rows():
    with SAMPLE.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@cache
def _vocabulary():
    words = sorted({word for row in sample_rows() for word in row["text"].lower().split() if word.isalpha()})
    letters = [chr(code) for code in range(33, 127) if not chr(code).isupper()]
    return list(dict.fromkeys([*letters, *words, "plot", "我", "不"])), letters


def make_tokenizer(family):
    words, letters = _vocabulary()
    if family in ("bert", "distilbert"):
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *(f"##{letter}" for letter in letters)]
        kind = hf.BertTokenizer if family == "bert" else hf.DistilBertTokenizer
        return kind(vocab={piece: index for index, piece in enumerate(pieces)})
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if family in ("xlm-roberta", "xlnet"):
        pieces = [(piece, -1.0) for piece in [*specials, "▁", *letters, *(f"▁{word}" for word in words)]]
        core = Tokenizer(models.Unigram(pieces, unk_id=3))
        core.normalizer, core.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Metaspace()
    else:
        core = Tokenizer(models.BPE())
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=900, special_tokens=specials, initial_alphabet=alphabet)
        core.train_from_iterator([row["text"] for row in sample_rows()], trainer)
    if family == "gpt2":
        return hf.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="</s>", unk_token="</s>")
    template = "$A </s> <s>" if family == "xlnet" else "<s> $A </s>"
    core.post_processor = processors.TemplateProcessing(template, special_tokens=[("<s>", 0), ("</s>", 2)])
    if family == "roberta":
        core.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    names = dict(zip(("cls_token", "pad_token", "sep_token", "unk_token", "mask_token"), specials, strict=True))
    side = "left" if family == "xlnet" else "right"
    return hf.PreTrainedTokenizerFast(tokenizer_object=core, padding_side=side, **names)


def make_classifier(family="bert", labels=("harmless", "insult"), seed=0, **config):
    tokenizer = make_tokenizer(family)
    common = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
    positions = {"max_position_embeddings": MAX_TOKENS + 2 * ("roberta" in family)}
    ends = {"cls_token_id": 0, "sep_token_id": 2, "bos_token_id": 0, "eos_token_id": 2}
    sizes = {
        "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 48, **positions},
        "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 48, "d_head": 16},
        "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": MAX_TOKENS, **ends},
        "modernbert": {**common, **positions, **ends},
    }.get(family, common | positions)
    settings = {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "id2label": dict(enumerate(labels)),
        "initializer_range": 0.15,  # wide enough for the output to bend along the path
    }
    torch.manual_seed(seed)
    model = hf.AutoModelForSequenceClassification.from_config(
        hf.AutoConfig.for_model(family, **sizes | settings | config)
    )
    return model.eval(), tokenizer


def save_classifier(folder, *arguments, **options):
    for part in make_classifier(*arguments, **options):
        part.save_pretrained(folder)
    return folder


def own_logits(model, texts):
    """Of a folder, or of a model and its tokenizer, a text at a time and by transformers alone."""
    if isinstance(model, Path):
        model = hf.AutoModelForSequenceClassification.from_pretrained(model), hf.AutoTokenizer.from_pretrained(model)
    with torch.no_grad():
        return torch.cat([model[0](**model[1](text, return_tensors="pt")).logits for text in texts])


def write_rows(path, header, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_posts(path, train=24, val=8, test=12):
    rows = sample_rows()
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for split, size in {"train": train, "val": val, "test": test}.items():
            writer.writerows([row for row in rows if row["split"] == split][:size])
    return path
