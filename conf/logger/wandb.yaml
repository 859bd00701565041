_target_: idg_lightning.callbacks.wandb.WandbSettings
project: idg_lightning
entity: null
offline: false  # also offline whenever there is no login
upload_texts: null  # null uploads texts of the public data sets only
