"""One explanation: in the terminal, as a figure, and as HTML."""
