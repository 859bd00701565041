"""Ways to do less work for the same logits. Each is checked against the plain pass on a probe sentence."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import torch
from torch import nn

from idg_lightning.backends.encoding import Encoded
from idg_lightning.backends.hardware import gradient_mode
from idg_lightning.backends.inputs import attention_depends_on_length, positions_depend_on_length
from idg_lightning.backends.linear import FrozenLinear
from idg_lightning.backends.network import Network
from idg_lightning.backends.tokens import TokenBatch

TUNE_AFTER_TOKENS = 4000
"""About where the time that tuning saves has paid for it."""
LOGIT_TOLERANCE = {torch.float32: 1e-4, torch.float16: 0.01, torch.bfloat16: 0.05}
"""How far rounding alone moves a logit."""
LARGEST_REUSED_BLOCK = 31 * 2**20
"""glibc reuses freed blocks only up to the largest size freed so far, which it caps at 32 MiB."""


class Shortcuts:
    def __init__(self, network: Network, probe: Encoded) -> None:
        self.network = network
        self.probe = probe
        self.tokens_run = 0
        self.tuned = False
        self._first_token_layers: list[FrozenLinear] = []

    def count(self, tokens: int) -> None:
        """Note work that is about to be done, and tune once there has been enough to repay it."""
        self.tokens_run += tokens
        if self.tokens_run > TUNE_AFTER_TOKENS:
            self.tune()

    def tune(self) -> None:
        """Pack the weights, skip the rows that a first-token head never reads in the last layer, and try padding."""
        if self.tuned:
            return
        self.tuned = True
        torch.empty(LARGEST_REUSED_BLOCK, dtype=torch.uint8)  # freed at once, so that batches get no fresh pages
        for layer in self.network.layers.values():
            layer.pack()
        tokens = TokenBatch.of([self.probe])
        with gradient_mode(self.network.device, True):
            embeddings = self.network.embed(tokens.contents).requires_grad_()
            plain, self._first_token_layers = self._find_first_token_layers(tokens, embeddings)
            self._use_first_token_only(True)
            if not self._agree(self.network.logits(tokens, embeddings.detach()), plain):
                self._use_first_token_only(False)
                self._first_token_layers = []
        _ = self.ignores_padding

    @contextmanager
    def every_token(self) -> Iterator[None]:
        """For callers that read hidden states rather than logits."""
        self._use_first_token_only(False)
        try:
            yield
        finally:
            self._use_first_token_only(True)

    @cached_property
    def ignores_padding(self) -> bool:
        """False for models that pool the last position, such as XLNet: they get rows of equal length."""
        if attention_depends_on_length(self.network.model) or positions_depend_on_length(self.network.model):
            return False
        present = np.ones((2, len(self.probe.ids)), bool)
        present[0, 2:-1] = False  # a short row above a long one
        tokens = TokenBatch.of([self.probe]).select(np.zeros(2, int), present)
        short = tokens.lengths[0]
        with gradient_mode(self.network.device, True):
            embeddings = self.network.embed(tokens.contents).requires_grad_()
            padded = self.network.logits(tokens, embeddings)[0]
            (gradient,) = torch.autograd.grad(padded[0], embeddings)
            alone = self.network.logits(tokens.take([0]), embeddings[:1, :short].detach())[0]
        return not gradient[0, short:].any() and self._agree(padded, alone)

    def _find_first_token_layers(
        self, tokens: TokenBatch, embeddings: torch.Tensor
    ) -> tuple[torch.Tensor, list[FrozenLinear]]:
        """The plain logits, and the layers whose output reaches them through the first token alone."""
        calls: dict[nn.Module, list[torch.Tensor]] = defaultdict(list)
        hooks = [
            module.register_forward_hook(lambda module, _, output: calls[module].append(output))
            for module in self.network.layers
        ]
        logits = self.network.logits(tokens, embeddings)
        for hook in hooks:
            hook.remove()
        by_token = {}
        for module, (output, *later_outputs) in calls.items():
            if not later_outputs and output.requires_grad and output.shape[:-1] == embeddings.shape[:-1]:
                by_token[module] = output
        _, *gradients = torch.autograd.grad(logits[0, 0], [embeddings, *by_token.values()], materialize_grads=True)
        layers = []
        for module, gradient in zip(by_token, gradients, strict=True):
            if gradient[0, 0].any() and not gradient[0, 1:].any():
                layers.append(self.network.layers[module])
        return logits, layers

    def _use_first_token_only(self, enabled: bool) -> None:
        for layer in self._first_token_layers:
            layer.first_token_only = enabled

    def _agree(self, ours: torch.Tensor, plain: torch.Tensor) -> bool:
        tolerance = LOGIT_TOLERANCE[self.network.dtype]
        return torch.allclose(ours.float(), plain.float(), rtol=tolerance, atol=tolerance)
