"""Texts as spans of characters, trees as spans of words, and the parsers between them."""
