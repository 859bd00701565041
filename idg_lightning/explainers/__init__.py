"""Explanation methods, each a few lines over `scoring`. They see a backend's interface and nothing behind it."""

from idg_lightning.explainers.base import Attribution, Method
from idg_lightning.explainers.captum import Captum, DeepLift, InputXGradient, SmoothGrad
from idg_lightning.explainers.given import GivenScores
from idg_lightning.explainers.gradients import IDG, IG, LRP
from idg_lightning.explainers.interaction import Interaction
from idg_lightning.explainers.perturbation import KernelShap, Lime, Occlusion
from idg_lightning.explainers.random import Random
from idg_lightning.explainers.rationale_head import RationaleHead
from idg_lightning.explainers.rollout import AttentionRollout
from idg_lightning.explainers.shap import Shap

__all__ = [
    "IDG",
    "IG",
    "LRP",
    "AttentionRollout",
    "Attribution",
    "Captum",
    "DeepLift",
    "GivenScores",
    "InputXGradient",
    "Interaction",
    "KernelShap",
    "Lime",
    "Method",
    "Occlusion",
    "Random",
    "RationaleHead",
    "Shap",
    "SmoothGrad",
]
