"""The study's settings, typed. Their defaults are in `conf/`, and a key that is not here is refused."""

from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException

from idg_lightning.choices import BASELINES
from idg_lightning.data.corpus import SPLITS
from idg_lightning.errors import UserError, first_line, require_choice, require_count

Buildable = dict[str, Any]
"""Settings with a `_target_`, whose own signature says which keys they may have."""


@dataclass
class ModelSettings:
    name: str
    max_length: int | None
    batch_size: int
    learning_rate: float
    weight_decay: float
    warmup_steps: int | None
    patience: int
    rationale_weight: float
    labels: list[str] | None
    positive: str | None
    activation: str | None = None
    threshold: float | None = None
    prompt: Any = None
    """A string, or a list of messages."""
    answers: Any = None
    chat: bool = True

    def __post_init__(self) -> None:
        _require_counts("model", self, "batch_size", "patience", "max_length")
        for name in ("learning_rate", "weight_decay", "warmup_steps", "rationale_weight"):
            if (getattr(self, name) or 0) < 0:
                raise UserError(f"model.{name}={getattr(self, name)} is not valid. Give a number of 0 or more.")


@dataclass
class ExplainSettings:
    split: str
    limit: int | None
    seed: int
    target: str | None
    output: str
    tolerance: float
    n_steps: int | None
    max_steps: int
    max_length: int | None
    precision: str
    windows: Any
    fixed: str | None
    token_budget: int | None
    batch_size: int | None

    def __post_init__(self) -> None:
        require_choice("explain.split", self.split, SPLITS)
        _require_counts("explain", self, "batch_size", "limit", "max_length")


@dataclass
class EvaluateSettings:
    protocol: str
    removal: str
    max_failures: float
    high_order: list[str] | None
    normalised: bool = False


@dataclass
class BaselineSettings:
    name: str


@dataclass
class Settings:
    name: str
    output_dir: str
    seed: int
    train: bool | None
    language: str
    predict: list[str]
    explain: ExplainSettings
    evaluate: EvaluateSettings
    model: ModelSettings
    baseline: BaselineSettings
    data: Buildable
    parser: Buildable
    explainer: dict[str, Any]
    callbacks: dict[str, Any]
    trainer: dict[str, Any]
    """Arguments of `lightning.Trainer`."""
    logger: Buildable | None = None

    def __post_init__(self) -> None:
        for split in self.predict:
            require_choice("predict", split, SPLITS)
        require_count("trainer.max_epochs", self.trainer.get("max_epochs"))
        if self.seed < 0:
            raise UserError(f"seed={self.seed} is not valid. Give a number of 0 or more.")
        if "explain" not in self.callbacks:
            raise UserError("The callbacks have no `explain`. Copy its entry from conf/callbacks/default.yaml.")


def typed_settings(config: DictConfig) -> Settings:
    """Hydra lets `+` add any key, so the schema is applied to what it has composed."""
    if not isinstance(config.get("baseline"), DictConfig):
        raise UserError(f"baseline is a group of configs. Choose from: {', '.join(BASELINES)}.")
    if not config.get("explainer"):
        raise UserError("No explainer is chosen. Give one or more, as in explainer=[idg,ig].")
    try:
        resolved = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        return cast(Settings, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Settings), resolved)))
    except ConfigKeyError as error:
        known = [field.name for field in fields(error.object_type or Settings)]
        close = get_close_matches(str(error.key), known, n=1)
        cure = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}."
        raise UserError(f"There is no setting {error.full_key}. {cure}") from error
    except OmegaConfBaseException as error:
        where = f"The setting {error.full_key}" if error.full_key else "A setting"
        raise UserError(f"{where} is not valid: {first_line(error)}. See its default with --cfg job.") from error


def _require_counts(group: str, settings: object, *names: str) -> None:
    for name in names:
        if getattr(settings, name) is not None:
            require_count(f"{group}.{name}", getattr(settings, name))
