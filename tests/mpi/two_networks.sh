#!/usr/bin/env bash
# two_networks.sh MPIEXEC FERRULE solves over TCP, on ranks in two network namespaces that it makes,
# and expects the file that one process writes.
set -euo pipefail
mpiexec=$1 ferrule=$2

skip() { echo "skipped: $1" && exit 77; }

if [ -z "${FERRULE_IN_NAMESPACE:-}" ]; then
  [[ $("$mpiexec" --version) =~ Open(RTE|\ MPI) ]] || skip "it needs Open MPI"
  unshare --map-root-user --net --uts ip link add type veth || skip "namespaces cannot be made here"
  FERRULE_IN_NAMESPACE=1 exec unshare --map-root-user --net --uts "$0" "$@"
fi

folder=$(mktemp -d)
unshare --net --uts sh -c "hostname far && touch '$folder/ready' && exec sleep 900" &
far=$!
trap 'kill $far; rm -rf "$folder"' EXIT
until [ -e "$folder/ready" ]; do sleep 0.05; done

hostname near
ip link add wire type veth peer name wire netns $far
ip -batch - <<<$'link set lo up\naddress add 10.0.0.1/24 dev wire\nlink set wire up'
nsenter --target $far --net ip -batch - <<<$'link set lo up\naddress add 10.0.0.2/24 dev wire\nlink set wire up'

# The launcher takes this for ssh.
cat >"$folder/enter" <<END
#!/bin/sh
shift
exec nsenter --target $far --net --uts sh -c "\$*"
END
chmod +x "$folder/enter"
export OMPI_MCA_plm_rsh_agent=$folder/enter PRTE_MCA_plm_ssh_agent=$folder/enter
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_mpi_yield_when_idle=1 OMP_NUM_THREADS=1

bytes_received() { awk '$1 == "wire:" { print $2 }' /proc/net/dev; }

solve=(solve diffusion3d:24 --device host --precond amg)
"$ferrule" "${solve[@]}" --output "$folder/alone.mtx" >/dev/null
for hosts in 1,1 2,3 8,8; do
  before=$(bytes_received)
  "$mpiexec" --bind-to none --host "10.0.0.1:${hosts%,*},10.0.0.2:${hosts#*,}" \
    "$ferrule" "${solve[@]}" --output "$folder/x.mtx"
  cmp "$folder/alone.mtx" "$folder/x.mtx"
  rm "$folder/x.mtx"
  # Less would mean that the ranks had found another way than the wire.
  [ $(($(bytes_received) - before)) -gt 200000 ]
done
