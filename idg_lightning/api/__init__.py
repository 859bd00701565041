"""The Python interface. Its names are imported from `idg_lightning` itself."""
