_target_: idg_lightning.data.sst.load
dir: ${oc.env:SST_DIR,null}  # null downloads it once
