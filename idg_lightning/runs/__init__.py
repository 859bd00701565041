"""A run's folder, its journals, and the one contract that says when stored work may be reused."""
