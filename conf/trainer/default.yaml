# Arguments of lightning.Trainer.
accelerator: auto
devices: 1
num_nodes: 1
precision: auto  # bf16-mixed where the hardware has bf16, else 32
max_epochs: 5
gradient_clip_val: 2.0
log_every_n_steps: 10
