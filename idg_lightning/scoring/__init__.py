"""The two primitives over a backend, which hold all the cost: the path integral, and outputs under word masks."""
