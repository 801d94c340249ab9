#!/usr/bin/env bash
# run.sh PLUG_IN MPIEXEC PYTHON runs the plug-in's tests on one rank and on three. That Python has
# petsc4py, for the PETSc that the plug-in was built with.
set -euo pipefail
"$3" -c 'import petsc4py' 2>/dev/null || { echo "skipped, as $3 has no petsc4py" && exit 77; }
export PETSC_OPTIONS="-dll_append $1" OMP_NUM_THREADS=1
for ranks in 1 3; do "$2" -n $ranks "$3" "$(dirname "$0")/plug_in.py" --failfast; done
