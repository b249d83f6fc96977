#!/usr/bin/env bash
# Run a command beside a one-node Slurm that listens on loopback, then remove that Slurm.
# Needs root and Debian's slurmctld, slurmd, slurm-client and munge.
set -euo pipefail

# It has to be the default place: the executor plugin hides SLURM_CONF from the inner srun.
conf=/etc/slurm/slurm.conf
if [ -e "$conf" ]; then
  echo "$conf exists: this machine has a Slurm of its own, which is left alone." >&2
  exit 1
fi

state=$(mktemp -d)
chmod 755 "$state"
host=$(hostname -s)
daemons=()

stop() {
  scancel --me 2>/dev/null || true
  for _ in $(seq 20); do
    [ -z "$(squeue --noheader 2>/dev/null)" ] && break
    sleep 0.5
  done
  rm -f "$conf"
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$state"
}
trap stop EXIT

mkdir -p "$(dirname "$conf")" "$state/controller" "$state/node"
cat >"$conf" <<END
ClusterName=symclass
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=test Nodes=ALL Default=YES State=UP
END

mungekey --create --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
  --pid-file "$state/munged.pid" --seed-file "$state/munge.seed" >"$state/log" 2>&1 &
daemons+=($!)
until [ -S "$state/munge.socket" ] || ! kill -0 "${daemons[0]}"; do sleep 0.1; done
slurmctld -D >>"$state/log" 2>&1 &
daemons+=($!)
slurmd -D >>"$state/log" 2>&1 &
daemons+=($!)

for _ in $(seq 30); do
  if [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; then
    SYMCLASS_SLURM=1 "$@"
    exit
  fi
  sleep 1
done
cat "$state/log" >&2
exit 1
