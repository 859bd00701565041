"""Thin Lightning callbacks over the explainers, metrics and reports."""
