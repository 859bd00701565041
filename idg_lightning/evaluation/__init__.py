"""Posts and a backend in, typed results out. Each stage returns its values, and a `Cache` may spare it work."""
