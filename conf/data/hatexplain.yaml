_target_: idg_lightning.data.hatexplain.load
dir: ${oc.env:HATEXPLAIN_DIR,null}  # null downloads it once
task: hate  # hate (against normal), toxic (hate or offensive, against normal) or three
