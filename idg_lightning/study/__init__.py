"""The study: compose, check, fit, test."""
