"""The only code that runs the model for an explanation."""
