#!/bin/bash
# Start Ray on a job's nodes and run a sweep on it. The arguments are those of `fluxml sweep`:
#
#   sbatch --nodes 4 --gpus-per-node 1 deploy/sweep.sbatch nee --data tower.csv --model all --timeout 3600
#
# Submit it from an environment that has fluxml, on a file system that all nodes share.
# Submitting it again resumes the sweep.
#SBATCH --job-name=fluxml
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --signal=B:TERM@60
set -euo pipefail

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
ip=$(getent ahostsv4 "${nodes[0]}" | awk 'NR == 1 {print $1}')
port=$((20000 + SLURM_JOB_ID % 10000))
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
export RAY_TMPDIR=/tmp/ray-$SLURM_JOB_ID

# This home keeps Ray from asking the cloud providers' metadata addresses where it runs.
ray_home=$(mktemp -d "$PWD/.fluxml-ray-XXXXXX")
echo '{}' >"$ray_home/ray_bootstrap_config.yaml"
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$ray_home"' EXIT

start_ray() {
  srun --nodes=1 --ntasks=1 --nodelist="$1" --overlap --cpu-bind=none env HOME="$ray_home" bash -c \
    'exec ray start --block --num-cpus "$SLURM_CPUS_ON_NODE" --num-gpus "${SLURM_GPUS_ON_NODE:-0}" "$@"' _ "${@:2}" &
}

start_ray "${nodes[0]}" --head --node-ip-address "$ip" --port "$port" --include-dashboard false
for node in "${nodes[@]:1}"; do
  start_ray "$node" --address "$ip:$port"
done

# fluxml shares out the nodes that are there when it starts.
timeout 600 python - "$ip:$port" "${#nodes[@]}" <<'PYTHON'
import sys, time, ray

while not ray.is_initialized() or sum(node["Alive"] for node in ray.nodes()) < int(sys.argv[2]):
    try:
        ray.is_initialized() or ray.init(sys.argv[1], logging_level="ERROR")
    except (ConnectionError, RuntimeError):
        pass
    time.sleep(2)
PYTHON

fluxml sweep "$@" --address "$ip:$port" &
sweep=$!
trap 'kill "$sweep"; wait "$sweep"' TERM
wait "$sweep"
