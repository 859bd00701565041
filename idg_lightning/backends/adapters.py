"""A PEFT adapter, loaded onto the model that it was trained from."""

import json
from pathlib import Path
from typing import Any

from idg_lightning.errors import UserError

ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
PEFT_PREFIX = "base_model.model."
OUTPUT_LAYERS = ("classifier.out_proj.weight", "classifier.weight", "score.weight", "logits_proj.weight")


def adapter_folder(name: str) -> Path | None:
    """The folder of `name`, on this machine or in the Hub's cache, if it holds an adapter."""
    if Path(name).is_dir():
        return Path(name) if (Path(name) / ADAPTER_CONFIG).exists() else None
    from transformers.utils import cached_file, find_adapter_config_file

    if find_adapter_config_file(name) is None:
        return None
    return Path(cached_file(name, ADAPTER_WEIGHTS)).parent


def base_of(folder: Path) -> str:
    return json.loads((folder / ADAPTER_CONFIG).read_bytes())["base_model_name_or_path"]


def head_settings(folder: Path) -> dict[str, Any]:
    """An adapter does not say how many classes it has. Its saved head does, and a config beside it has their names."""
    if (folder / "config.json").exists():
        config = json.loads((folder / "config.json").read_bytes())
        if "id2label" in config:
            names = {int(index): name for index, name in config["id2label"].items()}
            return {"id2label": names, "problem_type": config.get("problem_type")}
    for name, shape in saved_shapes(folder).items():
        if name.endswith(OUTPUT_LAYERS):
            return {"num_labels": shape[0]}
    return {}


def saved_shapes(folder: Path) -> dict[str, list[int]]:
    """By the name that each weight has in the base model."""
    from safetensors import safe_open

    with safe_open(folder / ADAPTER_WEIGHTS, "pt") as file:
        return {name.removeprefix(PEFT_PREFIX): file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118


def with_adapter(model: Any, folder: Path) -> Any:
    """It is not merged, which in bf16 would round most of it away."""
    try:
        from peft import PeftModel
    except ImportError:
        raise UserError(
            f"{folder} holds a PEFT adapter, which needs the peft library. Run `pip install peft`."
        ) from None
    return PeftModel.from_pretrained(model, str(folder))
