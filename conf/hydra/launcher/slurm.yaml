defaults:
  - submitit_slurm
  - _self_

nodes: ${trainer.num_nodes}
tasks_per_node: ${trainer.devices}
gpus_per_node: ${trainer.devices}
cpus_per_task: 4
mem_gb: 32
timeout_min: 240
max_num_timeout: 20  # a job that runs out of time is queued again, and resumes
