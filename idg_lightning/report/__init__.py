"""A whole run: tables, figures, the page and W&B. They read results and never run the model."""
