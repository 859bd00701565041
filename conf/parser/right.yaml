_target_: idg_lightning.text.parsers.RightBranching
