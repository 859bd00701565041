_target_: idg_lightning.text.parsers.Flat
