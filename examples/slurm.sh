#!/usr/bin/env bash
# Train a recipe on the nodes of a Slurm job, with one reward server on the first of them.
# Submit it from the top of a clone on a shared disk, with your Python environment active:
#
#   sbatch --nodes 2 --gpus-per-node 8 examples/slurm.sh verl examples/verl/code.yaml [SETTING ...]
#
# With REWARD_GPUS=N before `sbatch`, the server times kernels on the first node's last N GPUs.
# The trainers need the same number on every node, so each node then trains on N fewer.
#
#SBATCH --job-name=rewardbox
#SBATCH --exclusive
#SBATCH --mem=0
set -euo pipefail

fail() {
  echo "$1" >&2
  exit 1
}

trainer=${1:-} recipe=${2:-}
[[ $trainer =~ ^(trl|verl|openrlhf)$ && -f $recipe ]] ||
  fail "Name a trainer (trl, verl or openrlhf) and then a recipe, such as examples/verl/code.yaml."
shift 2
[[ -f examples/$trainer/train.py ]] || fail "Submit this from the top of a clone of rewardbox."
[[ -n ${SLURM_GPUS_PER_NODE:-} ]] || fail "Submit this with sbatch, and give it --gpus-per-node."
reward_gpus=${REWARD_GPUS:-0}
[[ $reward_gpus =~ ^[0-9]+$ ]] || fail "REWARD_GPUS is a number of GPUs, and not '$reward_gpus'."
all_gpus=${SLURM_GPUS_PER_NODE##*:}  # it may have the form h100:8
gpus=$((all_gpus - reward_gpus))
((gpus > 0)) || fail "REWARD_GPUS=$reward_gpus leaves none of a node's $all_gpus GPUs to train on."

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
first=${nodes[0]}
# A node's own name may stand for loopback there.
first_address=$({ getent ahostsv4 "$first" || true; hostname -I; } |
  awk '!found && $1 !~ /^127\./ { print $1; found = 1 }')
logs=runs/slurm-$SLURM_JOB_ID
mkdir -p "$logs"

# Every step inherits these variables, so no key is ever on a command line or in a config.
new_key() { python -c 'import secrets; print(secrets.token_hex(32))'; }
REWARDBOX_API_KEY=${REWARDBOX_API_KEY:-$(new_key)}
RAY_AUTH_TOKEN=$(new_key)
export REWARDBOX_API_KEY RAY_AUTH_TOKEN RAY_AUTH_MODE=token
export CUDA_DEVICE_ORDER=PCI_BUS_ID  # so that the trainer numbers GPUs as the reward does
export PYTHONUNBUFFERED=1 SLURM_EXPORT_ENV=ALL

# start NODE NAME READY COMMAND...: leave a command running, once it has printed the text READY.
# Slurm ends it with the job.
start() {
  local node=$1 log=$logs/$2-$1.log ready=$3
  shift 3
  srun --overlap --cpu-bind none --nodes 1 --ntasks 1 --nodelist "$node" "$@" &>"$log" &
  until grep -qs "$ready" "$log"; do
    kill -0 $! 2>/dev/null || fail "A step did not start on $node. $log says: $(cat "$log")"
    sleep 1
  done
}

start_rewards() {
  local serve=(rewardbox serve --listen "http://$first_address:8000")
  if ((reward_gpus)); then
    serve+=(--set "devices=[$(seq -s , "$gpus" $((all_gpus - 1)))]")
  fi
  start "$first" rewards Serving "${serve[@]}"
  export REWARDBOX_API_URL=http://$first_address:8000
}

start_ray() {
  # Ray's CPUs are only a count. verl reserves three for each GPU, and up to two more on a node.
  local cpus=$((SLURM_CPUS_ON_NODE > 3 * gpus + 2 ? SLURM_CPUS_ON_NODE : 3 * gpus + 2))
  # Slurm may set AMD's variable beside NVIDIA's, and verl refuses to have both.
  local ray=(env -u ROCR_VISIBLE_DEVICES ray start --block --disable-usage-stats)
  ray+=(--num-gpus "$gpus" --num-cpus "$cpus")
  start "$first" ray "Ray runtime started" "${ray[@]}" \
    --head --node-ip-address "$first_address" --port 6379 --include-dashboard false
  export RAY_ADDRESS=$first_address:6379
  for node in "${nodes[@]:1}"; do
    start "$node" ray "Ray runtime started" "${ray[@]}" --address "$RAY_ADDRESS"
  done
}

start_rewards
train=("examples/$trainer/train.py" "$recipe")
case $trainer in
trl)
  launch=(--num_machines "${#nodes[@]}" --num_processes $((${#nodes[@]} * gpus)))
  launch+=(--main_process_ip "$first_address" --main_process_port 29500)
  if ((${#nodes[@]} * gpus > 1)); then
    launch+=(--multi_gpu)
  fi
  # Each node's own shell knows its rank.
  # shellcheck disable=SC2016
  srun --overlap --cpu-bind none --ntasks-per-node 1 --kill-on-bad-exit \
    bash -c 'exec accelerate launch --machine_rank "$SLURM_NODEID" "$@"' accelerate \
    "${launch[@]}" --gpu_ids "$(seq -s , 0 $((gpus - 1)))" "${train[@]}" "$@"
  ;;
verl)
  start_ray
  python "${train[@]}" "trainer.nnodes=${#nodes[@]}" "trainer.n_gpus_per_node=$gpus" "$@"
  ;;
openrlhf)
  start_ray
  python "${train[@]}" --actor.num_nodes "${#nodes[@]}" --actor.num_gpus_per_node "$gpus" "$@"
  ;;
esac
