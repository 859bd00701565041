"""HateXplain (Mathew et al., AAAI 2021), prepared as in the thesis."""

import hashlib
import json
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import regex

from idg_lightning.data.corpus import SPLITS, Corpus, Post, mean_rationale
from idg_lightning.data.download import download
from idg_lightning.errors import UserError, first_line, require_choice
from idg_lightning.text.words import Text

COMMIT = "01d742279dac941981f53806154481c0e15ee686"
URL = f"https://raw.githubusercontent.com/hate-alert/HateXplain/{COMMIT}/Data"
BLOB_IDS = {
    "dataset.json": "741bc082c38f4f8ee45cebdc868b3768e3901089",
    "post_id_divisions.json": "3e8e9004da7ed480c7825cbde45e1129e7c0766e",
}
TASKS = {
    "hate": {"normal": "normal", "hatespeech": "hatespeech"},
    "toxic": {"normal": "normal", "hatespeech": "toxic", "offensive": "toxic"},
    "three": {"normal": "normal", "hatespeech": "hatespeech", "offensive": "offensive"},
}
COMMUNITIES = "African Arab Asian Caucasian Hispanic Homosexual Islam Jewish Refugee Women".split()
PLACEHOLDERS = (
    "user number percent money date time email phone url censored laugh sad happy surprise kiss wink annoyed "
    "tong angel will u200d u200f"
).split()

_INVISIBLE = {0x200D: "<u200d>", 0x200F: "<u200f>"}
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]")
_CURE = "Set data.dir or HATEXPLAIN_DIR to a folder with HateXplain's dataset.json and post_id_divisions.json."


def load(dir: str | None = None, task: str = "hate") -> Corpus:
    """The official splits with majority labels, less the posts that `task` has no class for."""
    require_choice("data.task", task, TASKS)
    class_of = TASKS[task]
    classes = list(dict.fromkeys(class_of.values()))
    records, divisions = (_read(dir, name) for name in BLOB_IDS)
    splits: dict[str, list[Post]] = {split: [] for split in SPLITS}
    try:
        for split, posts in splits.items():
            for record in (records[post_id] for post_id in divisions[split]):
                label, votes = Counter(vote["label"] for vote in record["annotators"]).most_common(1)[0]
                if votes > 1 and label in class_of:
                    posts.append(_post(record, classes.index(class_of[label])))
    except (KeyError, TypeError) as error:
        raise UserError(f"The files in {dir} are not HateXplain's: {error} is missing. {_CURE}") from error
    emoji = {mark for post in splits["train"] for mark in _EMOJI.findall(post.text.string)}
    added_tokens = [f"<{name}>" for name in PLACEHOLDERS] + sorted(emoji)
    positive = classes[1] if len(classes) == 2 else None
    # The order is ours, with normal first. HateXplain's own models number the classes otherwise.
    return Corpus(splits, classes, added_tokens, public=True, stated_order=False, positive=positive)


def _post(record: dict[str, Any], label: int) -> Post:
    text = Text.join([word.translate(_INVISIBLE) for word in record["post_tokens"]])
    rationale, fault = mean_rationale(record["rationales"], len(text)) if label else (None, None)
    mentions = Counter(target for vote in record["annotators"] for target in set(vote["target"] or ()))
    platform = record["post_id"].rpartition("_")[2]
    return Post(
        record["post_id"],
        text,
        label,
        rationale,
        fault,
        communities=tuple(name for name in COMMUNITIES if mentions[name] > 1),
        platform=platform if platform in ("gab", "twitter") else "unknown",
    )


def _read(folder: str | None, name: str) -> Any:
    if folder:
        path = Path(folder).expanduser() / name
    else:
        path = download(f"{URL}/{name}", f"hatexplain/{COMMIT}/{name}", partial(_has_id, BLOB_IDS[name]), _CURE)
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path} ({first_line(error)}). {_CURE}") from error


def _has_id(blob_id: str, content: bytes) -> bool:
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == blob_id
