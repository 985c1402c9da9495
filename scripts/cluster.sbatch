#!/usr/bin/env bash
# One campaign on every core of a Slurm allocation. docs/guides/cluster.md has the details.
#
#     sbatch --nodes=4 --time=24:00:00 cluster.sbatch [OPTIONS] -- TARGET [ARGS]
#
# OPTIONS are those of `truzz-pt fuzz`, but for -o, -j, -M, -S and --cluster.
#
#     TRUZZ_OUT      a folder that all nodes see (default: truzz-out); submit again to resume it
#     TRUZZ_CLUSTER  the URL of a NATS server; without it, the job runs its own on the first node
#     TRUZZ_LISTEN   the address that the job's own server listens on (default: that node's name)
#     TRUZZ_PT       the program (default: truzz-pt)
#
#SBATCH --job-name=truzz-pt
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --requeue
#SBATCH --signal=TERM@60
set -euo pipefail

out=${TRUZZ_OUT:-truzz-out}
program=${TRUZZ_PT:-truzz-pt}

die() {
    printf 'cluster.sbatch: %s\n' "$*" >&2
    exit 1
}

# On a free port, with a token that is made for this job and that only its environment holds.
start_server() {
    local host=${TRUZZ_LISTEN:-$(hostname)} folder=$out/nats port
    PATH=$PATH:/usr/sbin
    command -v nats-server >/dev/null || die "no nats-server; install it, or set TRUZZ_CLUSTER"
    mkdir -p "$folder"
    rm -f "$folder"/*.ports
    unset NATS_USER NATS_PASSWORD
    NATS_TOKEN=t$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
    export NATS_TOKEN
    echo "authorization { token: \$NATS_TOKEN }" >"$folder/server.conf"
    nats-server --config "$folder/server.conf" --jetstream --store_dir "$folder" --addr "$host" \
        --port -1 --ports_file_dir "$folder" --log "$folder/log" &
    server=$!
    trap 'kill "$server" && wait "$server" || true' EXIT

    until port=$(grep -ohsE ':[0-9]+"' "$folder"/*.ports); do
        kill -0 "$server" 2>/dev/null || die "nats-server did not start; see $folder/log"
        sleep 0.1
    done
    TRUZZ_CLUSTER=nats://$host${port%%\"*}
}

[[ ${SLURM_JOB_ID-} ]] || die "submit this with sbatch"
(($#)) || die "no target: end the command in something like -- /usr/bin/readelf -a @@"
command -v "$program" >/dev/null || die "no $program; install it on every node, or set TRUZZ_PT"
[[ ${TRUZZ_CLUSTER-} ]] || start_server

# A node is known by its rank, so that the next job resumes these folders on whatever nodes it gets.
status=0
export TRUZZ_CLUSTER
# shellcheck disable=SC2016 # each node expands these for itself
srun --label --cpu-bind=none ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} \
    bash -c 'exec "$0" fuzz -o "$1/node$SLURM_PROCID" -j "$SLURM_CPUS_ON_NODE" \
                 --cluster "$TRUZZ_CLUSTER" "${@:2}"' "$program" "$out" "$@" || status=$?
"$program" status --cluster "$TRUZZ_CLUSTER" || true
exit "$status"
