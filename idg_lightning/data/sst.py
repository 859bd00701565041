"""The Stanford Sentiment Treebank (Socher et al., 2013): two classes, with a label on every phrase."""

import io
import zipfile
from pathlib import Path

from idg_lightning.data.corpus import Corpus, Post
from idg_lightning.data.download import download
from idg_lightning.errors import UserError, first_line
from idg_lightning.text.brackets import Bracketing
from idg_lightning.text.words import Text

URL = "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip"
FILES = {"train": "train.txt", "val": "dev.txt", "test": "test.txt"}
NEUTRAL = 2

_CURE = "Set data.dir or SST_DIR to a folder with the treebank's train.txt, dev.txt and test.txt."


def load(dir: str | None = None) -> Corpus:
    """Neutral sentences have no class and are left out, as in SST-2."""
    folder: Path | zipfile.Path
    if dir:
        folder = Path(dir).expanduser()
    else:
        archive = download(URL, "sst.zip", lambda content: zipfile.is_zipfile(io.BytesIO(content)), _CURE)
        folder = zipfile.Path(archive, "trees/")
    splits = {}
    for split, name in FILES.items():
        try:
            lines = (folder / name).read_text(encoding="utf-8-sig").split("\n")
            posts = [_post(f"{split}-{row}", line) for row, line in enumerate(lines, 1) if line.strip()]
        except (OSError, ValueError, KeyError) as error:
            raise UserError(f"Cannot read {folder / name} ({first_line(error)}). {_CURE}") from error
        splits[split] = [post for post in posts if post.label is not None]
    return Corpus(splits, ["negative", "positive"], public=True)


def _post(post_id: str, line: str) -> Post:
    bracketing = Bracketing.read(line)
    leanings = {span: float(label) - NEUTRAL for span, label in bracketing.labels.items()}
    root = leanings[0, len(bracketing.words)]
    label = int(root > 0) if root else None
    return Post(post_id, Text.join(bracketing.words), label, tree=bracketing.tree, phrase_labels=leanings)
