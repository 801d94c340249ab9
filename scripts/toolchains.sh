# shellcheck shell=bash
# Fetches each build's toolchain into .toolchains/, and adds its CMake options to `options`.

toolchains=$PWD/.toolchains

# once NAME COMMAND...: runs the command unless it has already filled that folder.
once() {
  local mark=$toolchains/$1/.complete
  shift
  [ -e "$mark" ] || { "$@" && touch "$mark"; }
}

install_clang() {
  install_packages clang-19 clang-tools-19 lld-19 libclang-rt-19-dev
}

# Installing LLVM 19's OpenMP would remove the system's, so it is only unpacked.
llvm_openmp=$toolchains/omp/usr/lib/llvm-19
fetch_llvm_openmp() {
  once omp unpack_packages "$toolchains/omp" system libomp-19-dev libomp5-19
}

# use_clang [FLAG...]
use_clang() {
  install_clang
  fetch_llvm_openmp
  options+=(-DCMAKE_CXX_COMPILER=clang++-19 "-DCMAKE_CXX_FLAGS=-idirafter $llvm_openmp/lib/clang/19/include $*"
    -DCMAKE_{EXE,SHARED,MODULE}_LINKER_FLAGS="-L$llvm_openmp/lib -Wl,-rpath,$llvm_openmp/lib"
    -DOpenMP_CXX_FLAGS=-fopenmp -DOpenMP_CXX_LIB_NAMES=omp "-DOpenMP_omp_LIBRARY=$llvm_openmp/lib/libomp.so")
}

# use_sanitizers LIST [FLAG...]. clang instruments this code three times as fast as g++.
# Unoptimised, the suite would take longer to run than it takes to optimise.
use_sanitizers() {
  install_packages llvm-19 # its symbolizer puts names in the reports
  use_clang -O1 "-fsanitize=$1" -fno-sanitize-recover=all -gline-tables-only "${@:2}"
  options+=(-DFERRULE_ACCELERATOR=none -DFERRULE_INSTALL=OFF -DFERRULE_PETSC=OFF -DCMAKE_BUILD_TYPE=None)
}

# Only `./dev build` is for other machines too. Otherwise a folder keeps the cards that it has.
# shellcheck disable=SC2154 # from dev
choose_nvidia_cards() {
  if [ -n "${FERRULE_ARCHITECTURES+set}" ]; then
    options+=("-DFERRULE_CUDA_ARCHITECTURES=$FERRULE_ARCHITECTURES")
  elif [ "$command" = build ]; then
    ! grep -qs '^FERRULE_CUDA_ARCHITECTURES:.*=present$' "$folder/CMakeCache.txt" ||
      options+=(-DFERRULE_CUDA_ARCHITECTURES=)
  elif ! grep -qs '^FERRULE_CUDA_ARCHITECTURES:' "$folder/CMakeCache.txt"; then
    options+=(-DFERRULE_CUDA_ARCHITECTURES=present)
  fi
}

# Checkouts in different folders share the cache. It goes by the files that a compilation read,
# since a GPU compiler's preprocessed text shows only one of its passes.
use_compiler_cache() {
  local language launcher=
  ! command -v ccache >/dev/null || launcher="env;CCACHE_BASEDIR=$PWD;CCACHE_NOHASHDIR=1;CCACHE_DEPEND=1;ccache"
  for language in CXX CUDA HIP; do options+=("-DCMAKE_${language}_COMPILER_LAUNCHER=$launcher"); done
}

# The runtime and device libraries are conda-forge's, and the headers Debian's. Debian 13 has ROCm
# 5.7; FERRULE_ROCM_SUITE=sid takes the newest. The vendor libraries come as headers alone.
fetch_rocm() {
  local root=$1 suite=$2 more=()
  [ "$suite" = trixie ] || more=(libhipblas-common-dev)
  rm -rf "$root"
  conda_packages "$root" hip-runtime-amd=6.3.3 rocm-device-libs=6.4.3 &&
    unpack_packages "$root/debian" "$suite" lib{amdhip64,rocthrust,rocprim,rocrand}-dev \
      libhip{blas,sparse,solver,fft,rand}-dev "${more[@]}" &&
    cp -r "$root/debian/usr/include" "$root/debian/usr/share" "$root" &&
    ln -s lib/amdgcn "$root/amdgcn"
}

use_hip_for_amd() {
  options+=(-DFERRULE_ACCELERATOR=hip "-DCMAKE_HIP_ARCHITECTURES=${FERRULE_AMD_ARCHITECTURES:-gfx90a;gfx1030}")
  [ ! -d /opt/rocm ] || return 0
  local suite=${FERRULE_ROCM_SUITE:-trixie}
  local root=$toolchains/rocm-$suite
  install_clang
  once "rocm-$suite" fetch_rocm "$root" "$suite"
  options+=(-DCMAKE_HIP_COMPILER=clang++-19 "-DCMAKE_HIP_COMPILER_ROCM_ROOT=$root"
    "-Dhip-lang_DIR=$root/lib/cmake/hip-lang" "-DCMAKE_BUILD_RPATH=$root/lib"
    "-DCMAKE_HIP_FLAGS=--rocm-path=$root -L$root/lib -Qunused-arguments")
}

use_hip_for_nvidia() {
  once hip-nvidia unpack_packages "$toolchains/hip-nvidia" trixie libamdhip64-dev
  options+=(-DFERRULE_ACCELERATOR=hip -DFERRULE_HIP_PLATFORM=nvidia
    "-DFERRULE_HIP_INCLUDE_DIR=$toolchains/hip-nvidia/usr/include")
  choose_nvidia_cards
}

use_openmp_target() {
  use_clang
  options+=(-DFERRULE_ACCELERATOR=omp "-DFERRULE_OMP_FLAGS=$1")
}

# LLVM 19's runtime rejects CUDA 13's images, so the assembler comes from CUDA 12.
fetch_cuda_12() {
  local root=$1 cuda
  cuda=$(dirname "$(dirname "$(readlink -f "$(command -v nvcc)")")")
  rm -rf "$root"
  conda_packages "$root" --no-deps cuda-nvcc-tools=12.9 &&
    mkdir -p "$root/nvvm" &&
    ln -s "$cuda/include" "$cuda/lib64" "$root" &&
    ln -s "$cuda/nvvm/libdevice" "$root/nvvm"
}

has_recent_python() {
  install_packages python3
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'
}

fetch_python_tools() {
  python3 -m venv --clear "$1" && "$1/bin/pip" install -q -r scripts/requirements.txt >&2
}

# Sets `python_tools` to a folder of programs, and `python_options` to what builds the package.
# shellcheck disable=SC2034 # for the caller
use_python() {
  local name
  name=python-$(cksum <scripts/requirements.txt | cut -d' ' -f1)
  install_packages python3-dev python3-venv
  once "$name" fetch_python_tools "$toolchains/$name"
  python_tools=$toolchains/$name/bin
  python_options=(-DFERRULE_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$python_tools/python")
}

# Debian 12 has no g++ 13. That of conda-forge does not see the system's libraries.
use_gcc_13() {
  local root=$toolchains/gcc-13
  if command -v g++-13 >/dev/null; then
    options+=(-DCMAKE_CXX_COMPILER=g++-13)
    return
  fi
  once gcc-13 conda_packages "$root" gxx=13 fmt libarchive nlohmann_json zlib
  options+=("-DCMAKE_CXX_COMPILER=$root/bin/g++" "-DCMAKE_PREFIX_PATH=$root" "-DCMAKE_BUILD_RPATH=$root/lib"
    -DFERRULE_MPI=OFF)
}

# A shared library, with the plug-in for conda-forge's current PETSc and its MPI.
use_shared_and_current_petsc() {
  local root=$toolchains/petsc
  install_packages pkg-config
  once petsc conda_packages "$root" petsc petsc4py openmpi
  export PKG_CONFIG_PATH=$root/lib/pkgconfig OMPI_CXX=g++
  options+=(-DFERRULE_BUILD_SHARED=ON -DFERRULE_ACCELERATOR=none -DFERRULE_PETSC=ON
    "-DFERRULE_PETSC_PYTHON=$root/bin/python" "-DMPIEXEC_EXECUTABLE=$root/bin/mpiexec"
    "-DMPI_CXX_COMPILER=$root/bin/mpicxx")
}

set_up_toolchain() {
  case $1 in
    shared) use_shared_and_current_petsc ;;
    "") choose_nvidia_cards ;;
    hip) use_hip_for_amd ;;
    hip-nvidia) use_hip_for_nvidia ;;
    omp) use_openmp_target -fopenmp-targets=x86_64-pc-linux-gnu ;;
    omp-nvidia)
      once cuda-12 fetch_cuda_12 "$toolchains/cuda-12"
      # Link-time optimisation would take minutes for each program.
      local card=sm_${FERRULE_ARCHITECTURES:-90}
      local runtime=$llvm_openmp/lib/libomptarget-nvptx-$card.bc
      use_openmp_target "--offload-arch=$card --libomptarget-nvptx-bc-path=$runtime --cuda-path=$toolchains/cuda-12 -Wno-unknown-cuda-version"
      ;;
    sanitize)
      use_sanitizers address,undefined -D_GLIBCXX_ASSERTIONS
      # Some tests ask for more memory than there is.
      export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
      export LSAN_OPTIONS="suppressions='$PWD/scripts/leaks.supp':print_suppressions=0"
      ;;
    threads)
      use_sanitizers thread
      options+=(-DFERRULE_MPI=OFF)
      # Archer tells ThreadSanitizer about OpenMP's barriers.
      export OMP_TOOL_LIBRARIES=$llvm_openmp/lib/libarcher.so
      export TSAN_OPTIONS=allocator_may_return_null=1:ignore_noninstrumented_modules=1
      ;;
    *)
      echo "dev: there is no build named '$1'" >&2
      return 2
      ;;
  esac
}
