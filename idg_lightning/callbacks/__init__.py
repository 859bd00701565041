"""Thin Lightning callbacks over the stages. Each works in a later hook than those it needs, so any order does."""
