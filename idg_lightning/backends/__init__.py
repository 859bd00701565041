"""What a model can do: predict under word masks, and give gradients. Nothing else runs a model for an explanation."""
