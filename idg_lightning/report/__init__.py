"""Figures, pages, the terminal and W&B. They read results and never run the model."""
