# shellcheck shell=bash
# shellcheck disable=SC2154 # from toolchains.sh

# field_problems LEVEL [NAME...] assembles those, or all, and sets `problems` to their matrices' files.
field_problems() {
  local level=$1 script=../shared/problems/field_problems.py name
  shift
  # shellcheck disable=SC2046 # a name on each line
  [ $# -gt 0 ] || set -- $("$python_tools/python" $script --list | cut -d' ' -f1)
  problems=()
  for name; do
    problems+=("build/field/$level/$name.mtx")
    [ -e "${problems[-1]}" ] || "$python_tools/python" $script "$name" "$level" "build/field/$level" >/dev/null
  done
}

bench_direct() {
  local threads
  install_packages libsuitesparse-dev libmumps-seq-dev libmetis-dev libopenblas-openmp-dev
  build "" ferrule_bench_direct -DFERRULE_BUILD_BENCHMARKS=ON
  field_problems 1
  # Debian's OpenBLAS falls back on its oldest kernels for a processor that it does not know.
  if grep -q avx512f /proc/cpuinfo; then
    export OPENBLAS_CORETYPE=SkylakeX
  elif grep -q avx2 /proc/cpuinfo; then
    export OPENBLAS_CORETYPE=Haswell
  fi
  for threads in 1 "$(nproc)"; do
    OMP_THREAD_LIMIT=$threads OMP_NUM_THREADS=$threads build/bin/ferrule_bench_direct solvers "${problems[@]}"
  done
  build/bin/ferrule_bench_direct orders "${problems[@]}"
}

bench_steps() {
  build "" ferrule_bench_steps -DFERRULE_BUILD_BENCHMARKS=ON
  build/bin/ferrule_bench_steps auto direct poisson3d:100
  field_problems 2 navier_stokes helmholtz
  build/bin/ferrule_bench_steps auto default "${problems[@]}"
  field_problems 2 poisson_p1_2d poisson_p1_3d
  build/bin/ferrule_bench_steps auto amg "${problems[@]}"
}

bench_whole() {
  build "" ferrule_bench_whole_solves -DFERRULE_BUILD_BENCHMARKS=ON
  field_problems 2 poisson_p1_2d poisson_p1_3d poisson_p2_3d anisotropic boundary_layer elasticity convection_upwind
  build/bin/ferrule_bench_whole_solves auto default poisson3d:{64,128,256} "${problems[@]}"
}

bench() {
  install_packages libeigen3-dev libpetsc-real-dev pkg-config
  use_python
  case ${1:-} in
    python)
      build "" ferrule_python "${python_options[@]}"
      PYTHONPATH=build/python OPENBLAS_NUM_THREADS=1 "$python_tools/python" bench/python_call.py "${@:2}"
      ;;
    defaults)
      build "" ferrule_python "${python_options[@]}"
      field_problems 0
      field_problems 1
      PYTHONPATH=build/python OPENBLAS_NUM_THREADS=1 "$python_tools/python" bench/defaults.py \
        ../shared/data/{hard,matrices} build/field/{0,1}
      ;;
    field)
      build "" ferrule_python "${python_options[@]}"
      for task in counts habits "defaults 2"; do
        # shellcheck disable=SC2086 # a task and its argument
        PYTHONPATH=build/python "$python_tools/python" bench/field.py ../shared/problems $task
      done
      ;;
    pyamg)
      build "" ferrule_python "${python_options[@]}"
      "$python_tools/pip" install -q pyamg~=5.3
      FERRULE_DEVICE=host PYTHONPATH=build/python OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
        "$python_tools/python" bench/field.py ../shared/problems pyamg
      ;;
    direct | steps | whole)
      "bench_$1"
      ;;
    *)
      build "" ferrule_bench -DFERRULE_BUILD_BENCHMARKS=ON
      FERRULE_PYTHON=$python_tools/python build/bin/ferrule_bench "$@"
      ;;
  esac
}
