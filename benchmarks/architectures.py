"""`python -m benchmarks.architectures`: a tiny model of every sequence classifier type in transformers.

Each is checked against its own plain forward pass: the probability, the output with words deleted, and where it gives
gradients, that Integrated Gradients adds up to the change in the output.
"""

import argparse
import warnings
from collections import defaultdict
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
import torch
import transformers as hf
from transformers.models.auto.modeling_auto import MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES as TYPES

from idg_lightning import Explainer, UserError
from idg_lightning.backends.base import GradientBackend
from idg_lightning.errors import first_line
from idg_lightning.explainers import IG

WORDS = "you are a kind fool it was not bad at all and so on".split()
VOCABULARY = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]", *WORDS, "."]
TEXTS = ["you are a fool", "kind", "it was not bad at all", " ".join(WORDS * 5)]
"""The last is past the tiny models' attention windows."""

WIDTH = 32
SIZES = {
    WIDTH: "hidden_size d_model dim n_embd emb_dim embedding_size embed_dim d_embed word_embed_proj_dim "
    "pooler_hidden_size true_hidden_size intra_bottleneck_size input_embedding_size output_embedding_size "
    "d_latents head_hidden_size "
    "intermediate_size d_inner d_ff hidden_dim ffn_dim encoder_ffn_dim decoder_ffn_dim dff feed_forward_size "
    "moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size expert_ffn_hidden_size "
    "ffn_hidden_size vocab_size vocab_size_per_layer_input entity_vocab_size entity_emb_size",
    2: "num_hidden_layers n_layers n_layer num_layers encoder_layers decoder_layers num_decoder_layers "
    "num_attention_heads n_heads n_head num_heads num_key_value_heads encoder_attention_heads decoder_attention_heads "
    "num_experts_per_tok moe_topk linear_num_key_heads linear_num_value_heads num_self_attends_per_block depth",
    4: "num_experts num_local_experts n_routed_experts block_size",
    16: "head_dim d_head d_kv kv_channels sliding_window attention_window local_attention kv_lora_rank q_lora_rank "
    "v_head_dim linear_key_head_dim linear_value_head_dim global_head_dim hidden_size_per_layer_input",
    8: "rotary_dim qk_rope_head_dim qk_nope_head_dim",
    1: "n_group topk_group num_random_blocks first_k_dense_replace",
    128: "max_position_embeddings n_positions",
}
SMALL = {name: size for size, names in SIZES.items() for name in names.split()}
TOKENS = {"pad_token_id": 0, "pad_index": 0, "bos_token_id": 1, "cls_token_id": 1, "eos_token_id": 2, "sep_token_id": 2}
BY_LAYER = ("layer_types", "mlp_layer_types", "no_rope_layers", "layers_block_type")
PARTICULAR: dict[str, dict[str, Any]] = {
    **{name: {"head_dim": 8} for name in ("axk1", "deepseek_v3")},
    **{name: {"head_dim": 16} for name in ("hunyuan_v1_dense", "hunyuan_v1_moe", "ministral")},
    "deepseek_v2": {"head_dim": 8, "num_experts_per_tok": 2},
    "esm": {"vocab_size": WIDTH},
    "funnel": {"block_sizes": [1, 1], "block_repeats": [1, 1]},
    "nemotron": {"num_key_value_heads": 2},
    "zamba2": {"attention_head_dim": 32, "attention_hidden_size": 64, "n_mamba_heads": 4, "mamba_headdim": 16},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "attention_layers": None},
    "jamba": {"attn_layer_offset": 1, "attn_layer_period": 2, "use_mamba_kernels": False, "mamba_dt_rank": 4},
    "layoutlmv3": {"hidden_size": 48, "coordinate_size": 8, "shape_size": 8, "visual_embed": False},
    "lilt": {"hidden_size": 48},
    "reformer": {"axial_pos_embds": False, "attn_layers": ["local", "local"], "attention_head_size": 16},
    "squeezebert": dict.fromkeys(("q_groups", "k_groups", "v_groups", "intermediate_groups", "output_groups"), 1),
    "xmod": {"default_language": "en_XX"},
    "zamba": {
        "layers_block_type": ["hybrid"] * 2,
        "attention_head_dim": 32,
        "attention_hidden_size": 64,
        "use_mamba_kernels": False,
    },
}
LARGEST = 3e7
"""In weights. A default that the table of sizes misses may be huge."""
TOLERANCE = 1e-3


def tiny_model(model_type: str) -> tuple[Any, Any]:
    settings = _shrunk(hf.AutoConfig.for_model(model_type).to_dict()) | PARTICULAR.get(model_type, {})
    settings = {name: value for name, value in settings.items() if value is not None or name in TOKENS}
    config = hf.CONFIG_MAPPING[model_type].from_dict(settings | {"id2label": {0: "a", 1: "b"}})
    with torch.device("meta"):
        size = hf.AutoModelForSequenceClassification.from_config(config).num_parameters()
    if size > LARGEST:
        raise ValueError(f"it has {size:,} weights")
    torch.manual_seed(0)
    model = hf.AutoModelForSequenceClassification.from_config(config, dtype=torch.float32).eval()
    tokenizer = hf.DistilBertTokenizer(vocab={token: index for index, token in enumerate(VOCABULARY)})
    return model, tokenizer


def _shrunk(settings: dict[str, Any]) -> dict[str, Any]:
    shrunk = {}
    for name, value in settings.items():
        if isinstance(value, dict) and name.endswith(("_config", "coder")):
            value = _shrunk(value)
        elif name in BY_LAYER and value:
            value = [value[0], next((kind for kind in value if kind != value[0]), value[0])]
        elif name in SMALL and isinstance(value, int):
            value = SMALL[name]
        elif name in ("initializer_range", "init_std"):
            value = 0.1  # wide enough for words to matter
        shrunk[name] = TOKENS.get(name, value)
    if "decoder_start_token_id" in shrunk or shrunk.get("is_encoder_decoder"):
        shrunk["decoder_start_token_id"] = TOKENS["bos_token_id"]
    return shrunk | ({"pad_token_id": 0} if "vocab_size" in shrunk else {})


def own_log_odds(model: Any, tokenizer: Any, text: str) -> float:
    """By a fresh copy, since a call may change a model."""
    with torch.no_grad():
        return float(deepcopy(model)(**tokenizer(text, return_tensors="pt")).logits[0].diff())


def check(model: Any, tokenizer: Any) -> str:
    """What works. Raises `AssertionError` on a wrong result, and `UserError` on a refusal."""
    explainer = Explainer(model, tokenizer, "occlusion", precision=32, removal="delete")
    backend = explainer.engine.backend
    backend.tune()
    for text, explanation in zip(TEXTS, explainer.explain_many(TEXTS, target="b"), strict=True):
        whole = own_log_odds(model, tokenizer, text)
        _require_close("probability", explanation.probability, 1 / (1 + np.exp(-whole)))
        with suppress(RuntimeError):  # Funnel's own pass fails on an empty text, so there is nothing to compare
            without_first = own_log_odds(model, tokenizer, text.partition(" ")[2])
            _require_close("deletion", explanation.word_scores[0], whole - without_first)
    if not isinstance(backend, GradientBackend):
        return f"masks only: {backend.why_no_gradients.partition('because ')[2]}"

    integral = Explainer(backend, None, IG(baseline="unk", tolerance=TOLERANCE), "induced")
    for text, explanation in zip(TEXTS, integral.explain_many(TEXTS, target="b"), strict=True):
        change = own_log_odds(model, tokenizer, text) - own_log_odds(model, tokenizer, "[UNK] " * len(text.split()))
        if explanation.converged:
            slack = 10 * TOLERANCE * np.abs(explanation.word_scores).sum()
            _require_close("completeness", sum(explanation.word_scores), change, slack)
    for dtype in (torch.float32, torch.bfloat16):
        with suppress(UserError):  # some models do not run in bf16 at all, which is no crash of ours
            Explainer(deepcopy(model).to(dtype), tokenizer, IG(n_steps=4)).explain_many(TEXTS)
    refused = []
    for method in ("lrp", "attention_rollout"):
        try:
            Explainer(backend, None, method, "right").explain_many(TEXTS)
        except UserError:
            refused.append(method)
    return f"all but {' and '.join(refused)}" if refused else "every method"


def _require_close(what: str, ours: Any, theirs: float, slack: float = 0.0) -> None:
    assert abs(ours - theirs) <= TOLERANCE * (0.1 + abs(theirs)) + slack, f"{what}: {ours:.5f} for {theirs:.5f}"


def verdict(model_type: str) -> str:
    try:
        parts = tiny_model(model_type)
    except Exception as error:
        return f"not built: {first_line(error)}"
    try:
        return check(*parts)
    except UserError as error:
        return f"refused: {error}"
    except Exception as error:
        return f"WRONG: {type(error).__name__}: {first_line(error)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*", default=list(TYPES))
    hf.logging.set_verbosity_error()
    warnings.simplefilter("ignore")
    by_verdict = defaultdict(list)
    for model_type in parser.parse_args().types:
        result = verdict(model_type)
        by_verdict[result.partition(":")[0]].append(model_type)
        if result != "every method":
            print(f"{model_type}: {result}", flush=True)
    for kind, types in by_verdict.items():
        print(f"\n{len(types)} {kind}: {', '.join(types)}")
    raise SystemExit(int("WRONG" in by_verdict))


if __name__ == "__main__":
    main()
