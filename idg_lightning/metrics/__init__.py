"""Pure functions under thin torchmetrics classes."""
