defaults:
  - /data@source: sst
  - _self_

_target_: idg_lightning.data.planted.load
sizes: [3600, 270, 450]
seed: 0
