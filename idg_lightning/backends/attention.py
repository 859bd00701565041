"""A model's attention maps, and which tokens its head reads."""

import torch

from idg_lightning.backends.base import Attention
from idg_lightning.backends.network import Network
from idg_lightning.backends.tokens import TokenBatch


def read_attention(network: Network, tokens: TokenBatch) -> Attention | None:
    """Of one row. None unless every layer has a map over all tokens."""
    last_states: list[torch.Tensor] = []

    def keep_last_state(_: object, __: object, output: tuple[torch.Tensor, ...]) -> None:
        last_states.append(output[0])

    with network.model.base_model.register_forward_hook(keep_last_state):
        output = network(tokens, network.embed(tokens.contents).requires_grad_(), output_attentions=True)
    maps = getattr(output, "attentions", None) or []
    n_tokens = int(tokens.lengths[0])
    n_layers = getattr(network.model.config.get_text_config(), "num_hidden_layers", len(maps))
    if not last_states or not maps or len(maps) < n_layers or not all(_is_whole(one, n_tokens) for one in maps):
        return None
    (gradient,) = torch.autograd.grad(output.logits.flatten()[0], last_states[0], materialize_grads=True)
    read = gradient[0].any(1).float()
    if not read.any():
        return None
    # A prompt's cached beginning comes first among the keys. Nothing of the text flows through it.
    by_layer = torch.stack([one[0, :, :, -n_tokens:].detach().float().mean(0) for one in maps])
    return Attention(by_layer.cpu().numpy(), (read / read.sum()).cpu().numpy())


def _is_whole(attention: torch.Tensor | None, n_tokens: int) -> bool:
    """Whether it is (1, heads, queries, keys), with a query for each token."""
    return attention is not None and attention.ndim == 4 and attention.shape[2] == n_tokens <= attention.shape[3]
