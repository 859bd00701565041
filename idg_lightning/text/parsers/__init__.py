"""Parsers give each text one tree over its own words."""

from idg_lightning.text.parsers.base import Flat, Given, Parser, RightBranching
from idg_lightning.text.parsers.induced import Induced
from idg_lightning.text.parsers.spacy import Spacy
from idg_lightning.text.parsers.stanza import Stanza

__all__ = ["Flat", "Given", "Induced", "Parser", "RightBranching", "Spacy", "Stanza"]
