defaults:
  - submitit_slurm
  - _self_

nodes: ${trainer.num_nodes}
gpus_per_node: ${count_devices:${trainer.devices}}
tasks_per_node: ${.gpus_per_node}
cpus_per_task: 4
mem_gb: 32
timeout_min: 240
max_num_timeout: 20  # a job that runs out of time is queued again, and resumes
