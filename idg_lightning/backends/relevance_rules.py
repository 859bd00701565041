"""AttnLRP's rules (Achtibat et al., 2024) as a changed backward pass. The forward pass gives the same numbers.

1. A norm's divisor is a constant.
2. An activation g(x) passes back g(x) / x.
3. A product of two activations gives each factor half.

The first two replace torch's functions while the model runs. The third is set on the recorded graph, where a product
looks the same however it was written, and where any operation that no rule covers shows.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from threading import get_ident
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.graph import Node
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.overrides import TorchFunctionMode

from idg_lightning.errors import UserError

ACTIVATIONS = {"gelu", "silu", "mish", "tanh", "elu", "selu", "hardswish"}
"""torch's functions with g(0) = 0. ReLU needs no rule, since its gradient is g(x) / x."""
ACTIVATION_MODULES = re.compile(r"gelu(activation|tanh)?$|^(mish|relusquared)activation$", re.IGNORECASE)
"""The names of transformers' classes that may spell their formula out in products and powers."""
DIVISIONS = {"div", "div_", "divide", "true_divide"}

# Nodes of the graph, by their names without "Backward".
FACTORS = {
    "Mul": (0, 1),
    "Mm": (0, 1),
    "Mv": (0, 1),
    "Bmm": (0, 1),
    "GroupedMm": (0, 1),
    "Addmm": (1, 2),
    "Baddbmm": (1, 2),
}
"""Which of a product's inputs are its two factors."""
FUSED_ATTENTION = "ScaledDotProduct"
ATTENTION_SHARES = (1 / 4, 1 / 4, 1 / 2, 1 / 2)
"""Of queries, keys, values and a bias on the scores: the first two pass through two products, the others one."""
SOFTMAXES = {"Softmax", "SafeSoftmax", "Sigmoid"}
"""AttnLRP keeps their gradient. A sigmoid is a softmax over x and 0."""
LINEAR = set(
    """
    _Product _LayerNorm _PassingRatio Add Sub Rsub Neg Sum Mean Cumsum Convolution AvgPool2D Relu LeakyRelu
    AccumulateGrad Alias Clone ToCopy Copy CopySlices View UnsafeView ReshapeAlias AsStrided Expand Repeat
    T Transpose Permute Squeeze Unsqueeze Flip Roll Unfold Im2Col Cat Stack Split SplitWithSizes Unbind ConstantPadNd
    Select Slice Index IndexSelect IndexPut IndexPutImpl IndexAdd IndexCopy Gather Scatter ScatterAdd Embedding
    MaskedFill Where Tril Triu Topk Sort Max Amax Maximum Clamp ClampMin ViewAsReal ViewAsComplex FftR2C FftC2C
    """.split()
)
"""Those that add, scale, move or choose numbers, and so pass relevance on by their gradient."""


def with_relevance_rules(forward: Callable[[], Tensor]) -> Tensor:
    """The result of `forward`, a pass of a model. Its gradient times the input is relevance."""
    with _activation_modules(), _Rules():
        logits = forward()
    for node in _nodes(logits):
        _set_rule(node)
    return logits


# The forward pass


class _Rules(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = function.__name__
        kwargs = kwargs or {}
        if name in ACTIVATIONS and args[0].requires_grad:
            return _passing_ratio(args[0], function(args[0].detach().clone(), *args[1:], **kwargs))
        if name == "layer_norm":
            return _layer_norm(*args, **kwargs)
        if name == "rms_norm":
            return _rms_norm(*args, **kwargs)
        if name in DIVISIONS and isinstance(args[1], Tensor):
            return function(args[0], args[1].detach(), **kwargs)
        if name == "rsqrt" or (name == "pow" and isinstance(args[-1], float) and args[-1] < 0):
            return function(*args, **kwargs).detach()
        return function(*args, **kwargs)


def _passing_ratio(inputs: Tensor, outputs: Tensor) -> Tensor:
    return _PassingRatio.apply(inputs, [outputs.detach()])  # in a list, or torch would take it for an input's view


class _PassingRatio(torch.autograd.Function):
    """g(x) as x · (g(x) / x), with the ratio a constant."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, computed: list[Tensor]) -> Tensor:
        (outputs,) = computed
        context.ratio = (outputs / inputs).nan_to_num_(nan=0.0)  # 0 / 0 carries no relevance
        return outputs

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        return gradient * context.ratio, None


def _layer_norm(
    inputs: Tensor, shape: list[int], weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    return _LayerNorm.apply(inputs.float(), shape, weight, bias, eps)


class _LayerNorm(torch.autograd.Function):
    """weight · (x - mean) / sqrt(variance + eps) + bias, with the root a constant. Forward, it is one kernel."""

    @staticmethod
    def forward(
        context: Any, inputs: Tensor, shape: list[int], weight: Tensor | None, bias: Tensor | None, eps: float
    ) -> Tensor:
        outputs, _, context.inverse_root = torch.native_layer_norm(inputs, shape, weight, bias, eps)
        context.weight = 1 if weight is None else weight
        context.axes = tuple(range(-len(shape), 0))
        return outputs

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        scaled = (gradient * context.weight).mul_(context.inverse_root)
        return scaled.sub_(scaled.mean(context.axes, keepdim=True)), None, None, None, None


def _rms_norm(inputs: Tensor, shape: list[int], weight: Tensor | None = None, eps: float | None = None) -> Tensor:
    """weight · x / sqrt(mean square + eps), with the root a constant."""
    outputs = inputs.float()
    mean_square = outputs.detach().square().mean(tuple(range(-len(shape), 0)), keepdim=True)
    outputs = outputs * (mean_square + (torch.finfo(outputs.dtype).eps if eps is None else eps)).rsqrt()
    return outputs if weight is None else outputs * weight


@contextmanager
def _activation_modules() -> Iterator[None]:
    """Each counts as one activation, whatever it does inside.

    The hooks are on all modules that this thread calls, since some heads make their activation anew in each pass.
    """
    thread = get_ident()
    inputs: dict[nn.Module, Tensor] = {}

    def hide_input(module: nn.Module, args: tuple[Tensor, ...]) -> Any:
        if get_ident() != thread or not _is_activation(type(module).__name__):
            return None
        inputs[module] = args[0]
        return (args[0].detach().clone(),)  # cloned, since it may work in place

    def apply_rule(module: nn.Module, _: Any, outputs: Tensor) -> Any:
        return _passing_ratio(inputs.pop(module), outputs) if module in inputs else None

    with register_module_forward_pre_hook(hide_input), register_module_forward_hook(apply_rule):
        yield


@cache
def _is_activation(class_name: str) -> bool:
    return bool(ACTIVATION_MODULES.search(class_name))


# The graph


def _nodes(output: Tensor) -> list[Node]:
    nodes = [output.grad_fn] if output.grad_fn else []
    seen = set(nodes)
    for node in nodes:  # grows as it goes
        for earlier, _ in node.next_functions:
            if earlier is not None and earlier not in seen:
                seen.add(earlier)
                nodes.append(earlier)
    return nodes


def _set_rule(node: Node) -> None:
    name = re.sub(r"^.*::|Backward\d*$", "", node.name())
    variables = {place for place, (earlier, _) in enumerate(node.next_functions) if earlier is not None}
    if name in FACTORS:
        if variables.issuperset(FACTORS[name]):
            node.register_hook(partial(_scaled, dict.fromkeys(FACTORS[name], 1 / 2)))
    elif name.startswith(FUSED_ATTENTION):
        node.register_hook(partial(_scaled, dict(enumerate(ATTENTION_SHARES))))
    elif name not in LINEAR and name not in SOFTMAXES and (name, variables) != ("Div", {0}):
        raise UserError(f"lrp has no rule for this model's operation {name}. Use idg, ig or interaction.")


def _scaled(shares: dict[int, float], gradients: tuple[Tensor | None, ...], _: Any) -> tuple[Tensor | None, ...]:
    """A node's gradients for its inputs, each times its share."""
    return tuple(None if one is None else one * shares.get(place, 1) for place, one in enumerate(gradients))
