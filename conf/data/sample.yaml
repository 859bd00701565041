_target_: idg_lightning.data.files.load_sample
