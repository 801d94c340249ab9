# shellcheck shell=bash

# A release's programs stay as they were.
sources() {
  find include src c petsc cli python tests examples bench -path 'tests/release/*/*' -prune -o -name "$1" -print | sort
}

format() {
  install_packages clang-format-22
  sources '*.?pp' | xargs clang-format-22 -i
  use_python
  # shellcheck disable=SC2154 # from toolchains.sh
  "$python_tools/ruff" format -q
}

# clang-tidy cannot read nvcc's commands, so it gets flags of its own.
tidy_file() {
  local flags=(-std=c++20 -Iinclude -Isrc -Itests -isystem /usr/include/eigen3 -Wall -Wextra
    -DFERRULE_VERSION='""' -DFERRULE_TEST_DATA='""' -DFERRULE_TEST_ACCELERATOR='""'
    -DFERRULE_MPIEXEC='""' -DFERRULE_MPI_SETTINGS='""' -DOMPI_SKIP_MPICXX)
  local folder
  for folder in $(pkg-config --cflags-only-I PETSc mpi-c); do flags+=(-isystem "${folder#-I}"); done
  case $1 in
    bench/*) flags+=(-DFERRULE_BENCHMARK_PETSC -DFERRULE_BENCHMARK_MPI) ;;
    c/*) flags+=(-DFERRULE_C_WITH_MPI) ;;
    python/*) flags+=(-isystem "$python_headers" -isystem "$nanobind_headers") ;;
  esac
  local needs_cuda='ferrule/(gpu|vendor/|backend/gpu/)|"backend/gpu/|vendor_solvers'
  if ! grep -qE "$needs_cuda" "$1"; then
    flags+=(-fopenmp -idirafter "$omp_headers")
    case $1 in */omp_backend.cpp | */simple_kernels.cpp) flags+=(-DFERRULE_OMP_COMPILER=1) ;; esac
  elif [ -n "$cuda" ]; then
    flags+=(-x cuda --cuda-host-only "--cuda-path=$cuda" --cuda-gpu-arch=sm_80
      -Wno-unknown-cuda-version -isystem "$cuda/include/cccl" -DFERRULE_WITH_CUDA)
  else
    echo "$1: skipped, as it needs the CUDA toolkit"
    return 0
  fi
  # With relative paths, a file that passed in one checkout passes in another.
  scripts/tidy.sh "$1" "${flags[@]#"$PWD"/}"
}

lint() {
  install_packages clang-format-22 clang-tidy-22 clang-22 shellcheck g++ zlib1g-dev libarchive-dev libfmt-dev libcli11-dev \
    nlohmann-json3-dev libgtest-dev libeigen3-dev libpetsc-real-dev pkg-config libsuitesparse-dev \
    libmumps-seq-dev libmetis-dev
  shellcheck dev .ci/run scripts/*.sh tests/package/*.sh tests/{kernels,mpi,petsc}/*.sh
  use_python
  "$python_tools/ruff" format --check
  "$python_tools/ruff" check
  "$python_tools/mypy"
  python_headers=$("$python_tools/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
  nanobind_headers=$("$python_tools/python" -m nanobind --include_dir)
  sources '*.?pp' | xargs clang-format-22 --dry-run --Werror
  fetch_llvm_openmp
  # shellcheck disable=SC2154 # from toolchains.sh
  omp_headers=$llvm_openmp/lib/clang/19/include
  cuda=$(command -v nvcc || true)
  cuda=${cuda:+$(dirname "$(dirname "$(readlink -f "$cuda")")")}
  export omp_headers cuda python_headers nanobind_headers
  export -f tidy_file
  # shellcheck disable=SC2016 # the inner shell expands it
  sources '*.cpp' | xargs -P "$(nproc)" -n 1 bash -o pipefail -c 'tidy_file "$1"' tidy
}
