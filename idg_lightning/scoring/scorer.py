"""A model and its tokenizer, ready to score texts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from idg_lightning.errors import UserError, require_count
from idg_lightning.hardware import choose_device, choose_dtype
from idg_lightning.models import Model, Tokenizer, token_limit
from idg_lightning.scoring.encoding import Encoded, encode
from idg_lightning.scoring.head import Head
from idg_lightning.scoring.network import Network, Row, copy_weights, pad
from idg_lightning.text.words import Text

PROBE = Text.split("It was not bad at all.")


@dataclass(eq=False)
class Case:
    """One text, the class to explain, and the work on them that methods share."""

    encoded: Encoded
    target: int
    paths: dict[Any, Any] = field(default_factory=dict)
    masked_logits: dict[str, dict[bytes, np.ndarray]] = field(default_factory=dict)


def row_of(encoded: Encoded) -> Row:
    return Row(encoded.ids, encoded.type_ids)


class Scorer:
    """Works on copies of the weights, so the caller's model stays as it was.

    Predictions always run in fp32, so `precision` never changes a label or its probability.
    """

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer,
        precision: str | int = "auto",
        device: str | torch.device | None = None,
        max_length: int | None = None,
        token_budget: int | None = None,
        head: Head | None = None,
    ) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise UserError("The tokenizer gives no character offsets. Load it with AutoTokenizer, as a fast one.")
        if tokenizer.truncation_side != "right":
            raise UserError("The tokenizer cuts long texts on the left. Set tokenizer.truncation_side = 'right'.")
        self.device = choose_device(device)
        dtype = choose_dtype(precision, self.device)
        self.precision = "32" if dtype == torch.float32 else "bf16"
        if token_budget is None:
            token_budget = 1024 if self.device.type == "cpu" else 32768
        require_count("token_budget", token_budget)
        if max_length is not None:
            require_count("max_length", max_length)
            if max_length <= tokenizer.num_special_tokens_to_add():
                raise UserError(f"max_length={max_length} leaves no room for a word. Raise it.")
        self.tokenizer, self.head = tokenizer, head or Head.of(model.config)
        self.max_length = token_limit(model, tokenizer, max_length)
        self.probe = self.encode([PROBE])[0]
        weights = copy_weights(model, self.device)
        self.exact = Network(model, weights, torch.float32, row_of(self.probe), token_budget)
        self.fast = self.exact
        if dtype != torch.float32:
            self.fast = Network(model, weights, dtype, row_of(self.probe), token_budget)

    def tune(self) -> None:
        """Take now the shortcuts that otherwise wait until enough text has come to pay for them."""
        for network in (self.exact, self.fast):
            if not network.tuned:
                network.tune()

    def encode(self, texts: Sequence[Text]) -> list[Encoded]:
        return encode(self.tokenizer, texts, self.max_length)

    def predict(self, encoded: Sequence[Encoded]) -> np.ndarray:
        """Class probabilities (texts, classes)."""
        logits = self.logits(self.exact, [row_of(text) for text in encoded], [text.ids for text in encoded])
        return self.head.probabilities(logits.double()).numpy()

    def logits(self, network: Network, rows: Sequence[Row], contents: Sequence[np.ndarray]) -> torch.Tensor:
        """The logits of each row, filled with the tokens of its `contents`."""
        indices, results = [], [torch.empty(0, len(self.head.labels), device=self.device)]

        def work(batch: list[int]) -> None:
            embeddings = network.embed(pad([contents[index] for index in batch], 0))
            results.append(self.head.logits(network([rows[index] for index in batch], embeddings).logits))
            indices.extend(batch)

        network.run([len(row.ids) for row in rows], work)
        return torch.cat(results).cpu()[np.argsort(indices)]

    def hidden_states(self, encoded: Sequence[Encoded], depth: float) -> list[np.ndarray]:
        """Each text's token vectors, `depth` of the way from the embeddings (0) to the last layer (1)."""
        network, states = self.exact, {}

        def work(batch: list[int]) -> None:
            embeddings = network.embed(pad([encoded[index].ids for index in batch], 0))
            layers = network([row_of(encoded[i]) for i in batch], embeddings, output_hidden_states=True).hidden_states
            for index, vectors in zip(batch, layers[round(depth * (len(layers) - 1))].cpu().numpy(), strict=True):
                states[index] = vectors[: len(encoded[index].ids)]

        with network.every_token():
            network.run([len(text.ids) for text in encoded], work)
        return [states[index] for index in range(len(encoded))]

    def word_vectors(self, texts: Sequence[Text], depth: float) -> list[np.ndarray]:
        """The mean hidden state of each word's tokens; zero for a word with none."""
        encoded = self.encode(texts)
        members = [text.word_of_token == np.arange(len(text.text))[:, None] for text in encoded]
        return [
            member @ states / member.sum(1, keepdims=True).clip(min=1)
            for member, states in zip(members, self.hidden_states(encoded, depth), strict=True)
        ]

    @cached_property
    def special_ids(self) -> dict[str, int]:
        """Those of the pad, mask and unknown tokens that this model has."""
        ids = {name: getattr(self.tokenizer, f"{name}_token_id") for name in ("pad", "mask", "unk")}
        if ids["pad"] is None:
            ids["pad"] = self.exact.model.config.pad_token_id
        return {name: id for name, id in ids.items() if id is not None and 0 <= id < len(self.exact.table.weight)}

    def special_id(self, name: str, option: str, instead: str) -> int:
        if name not in self.special_ids:
            raise UserError(f"{option}={name} needs a {name} token, and this model has none. Use {option}={instead}.")
        return self.special_ids[name]
