"""`python -m benchmarks.large prefix|weights|windows`: long prompts, large models and long texts."""

import argparse
import os
import resource
import warnings
from time import perf_counter
from typing import Any
from unittest.mock import patch

import torch
import transformers as hf

from benchmarks.measure import Result, isolated
from idg_lightning import Explainer
from idg_lightning.backends.huggingface import HuggingFaceBackend
from idg_lightning.data import sst
from idg_lightning.formats import dump

LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CLASSIFIER = "unitary/toxic-bert"
ANSWERS = {"harmless": "No", "rude": "Yes"}
POLICY_TOKENS = 300
TEXT_TOKENS = 20
RULE = "Do not insult, threaten or demean anybody, and do not urge others to. "
LLAMA_8B = {
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
}


def sst_words() -> list[str]:
    return [word for post in sst.load(os.environ.get("SST_DIR")).splits["train"] for word in post.text.words]


def prefix(options: argparse.Namespace) -> None:
    """A 300-token policy before 20-token texts, with the prefix run once, and with every row run whole."""
    tokenizer = hf.AutoTokenizer.from_pretrained(LANGUAGE_MODEL)
    policy = tokenizer.decode(tokenizer(RULE * POLICY_TOKENS).input_ids[:POLICY_TOKENS])
    ids = tokenizer(" ".join(sst_words()[:1000])).input_ids
    texts = [tokenizer.decode(ids[start : start + TEXT_TOKENS]) for start in range(0, 3 * TEXT_TOKENS, TEXT_TOKENS)]
    prompt = {"prompt": f"{policy}\nDoes this text break the policy? {{text}}\nAnswer Yes or No.", "answers": ANSWERS}

    def seconds(method: str, **own: Any) -> float:
        explainer = Explainer.from_pretrained(LANGUAGE_MODEL, method, "right", **prompt, **own)
        start = perf_counter()
        explainer.explain_many(texts, progress=False)
        return (perf_counter() - start) / len(texts)

    for method, own in (("interaction", {}), ("ig", {"n_steps": 32})):
        shared = seconds(method, **own)
        with patch.object(HuggingFaceBackend, "_share_prefix"):
            whole = seconds(method, **own)
        print(f"| `{method}` | {whole:.1f} | {shared:.2f} | {whole / shared:.1f}× |", flush=True)


def weights(options: argparse.Namespace) -> None:
    """Peak memory on a Llama of random bf16 weights, which is Llama Guard 3's shape unless it has fewer layers."""
    tokenizer = hf.AutoTokenizer.from_pretrained(LANGUAGE_MODEL)
    with torch.device("meta"):
        config = hf.LlamaConfig(**LLAMA_8B | {"num_hidden_layers": options.layers})
        model = hf.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.to_empty(device="cpu")
    model.model.rotary_emb = type(model.model.rotary_emb)(config)
    noise = torch.randn(2**16).bfloat16() * config.initializer_range
    for weight in model.parameters():
        if weight.ndim == 1:
            weight.data.fill_(1)
        else:
            weight.data.view(-1, len(noise))[:] = noise
    size = sum(weight.nbytes for weight in model.parameters()) / 2**30
    print(f"{model.num_parameters() / 1e9:.1f} billion weights, {size:.1f} GB")
    for method, own in (("interaction", {}), ("idg", {"n_steps": 8})):
        start = perf_counter()
        explainer = Explainer(
            model, tokenizer, method, "induced", prompt="Is this rude? {text}", answers=ANSWERS, **own
        )
        explainer.explain("You are a useless fool, and everybody knows it.")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"| `{method}` | {peak:.1f} GB | {peak / size:.2f}× | {perf_counter() - start:.0f} s |", flush=True)


def windows(options: argparse.Namespace) -> None:
    """IDG on texts of growing length, each in a process of its own."""
    for n_words in options.words:
        result = isolated(_explain_long, " ".join(sst_words()[:n_words]), options.n_steps, fresh=True)
        print(f"| {n_words:,} | {result.seconds:.0f} | {result.gigabytes:.1f} | {result.calls / 1e6:.1f} |", flush=True)


def _explain_long(text: str, n_steps: int | None) -> Result:
    """`calls` is the stored size in bytes."""
    explainer = Explainer.from_pretrained(CLASSIFIER, parser="induced", windows=True, n_steps=n_steps)
    start = perf_counter()
    explanation = explainer.explain(text)
    return Result(perf_counter() - start, calls=len(dump(explanation.to_dict())))


def main() -> None:
    suites = {"prefix": prefix, "weights": weights, "windows": windows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--layers", type=int, default=LLAMA_8B["num_hidden_layers"])
    parser.add_argument("--words", type=int, nargs="+", default=[2000, 20000])
    parser.add_argument("--n-steps", type=int, help="for each window, in place of the default tolerance")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    suites[options.suite](options)


if __name__ == "__main__":
    main()
