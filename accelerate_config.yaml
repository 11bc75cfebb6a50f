# Several GPUs:      accelerate launch --config_file accelerate_config.yaml --num_processes 4 recipes/agnews.py
# Several machines:  add --num_machines, --machine_rank, --main_process_ip and --main_process_port.
# Without a GPU, this starts CPU processes. One GPU, a Mac or one CPU process needs no config file.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_processes: 2
num_machines: 1
machine_rank: 0
gpu_ids: all
rdzv_backend: static
same_network: true
use_cpu: false
mixed_precision: "no"  # bertcls chooses the precision from the hardware.
