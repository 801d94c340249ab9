# shellcheck shell=bash
# Fetches each build's toolchain into .toolchains/, and adds its CMake options to `options`.

toolchains=$PWD/.toolchains

# once NAME COMMAND...: runs the command unless it has already filled that folder.
once() {
  local mark=$toolchains/$1/.complete
  shift
  [ -e "$mark" ] || { "$@" && touch "$mark"; }
}

use_clang() {
  install_packages clang-19 clang-tools-19 lld-19 libclang-rt-19-dev
}

choose_nvidia_cards() {
  [ -z "${FERRULE_ARCHITECTURES+set}" ] || options+=("-DFERRULE_CUDA_ARCHITECTURES=$FERRULE_ARCHITECTURES")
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
  use_clang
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

# Installing LLVM 19's OpenMP would remove the system's, so it is only unpacked.
use_openmp_target() {
  local llvm=$toolchains/omp/usr/lib/llvm-19
  use_clang
  once omp unpack_packages "$toolchains/omp" system libomp-19-dev libomp5-19
  options+=(-DFERRULE_ACCELERATOR=omp -DCMAKE_CXX_COMPILER=clang++-19 "-DFERRULE_OMP_FLAGS=$1"
    "-DCMAKE_CXX_FLAGS=-idirafter $llvm/lib/clang/19/include"
    "-DCMAKE_EXE_LINKER_FLAGS=-L$llvm/lib -Wl,-rpath,$llvm/lib"
    -DOpenMP_CXX_FLAGS=-fopenmp -DOpenMP_CXX_LIB_NAMES=omp "-DOpenMP_omp_LIBRARY=$llvm/lib/libomp.so")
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
  once gcc-13 conda_packages "$root" gxx=13 fmt nlohmann_json zlib
  options+=("-DCMAKE_CXX_COMPILER=$root/bin/g++" "-DCMAKE_PREFIX_PATH=$root" "-DCMAKE_BUILD_RPATH=$root/lib"
    -DFERRULE_MPI=OFF)
}

set_up_toolchain() {
  case $1 in
    "") choose_nvidia_cards ;;
    hip) use_hip_for_amd ;;
    hip-nvidia) use_hip_for_nvidia ;;
    omp) use_openmp_target -fopenmp-targets=x86_64-pc-linux-gnu ;;
    omp-nvidia)
      once cuda-12 fetch_cuda_12 "$toolchains/cuda-12"
      # Link-time optimisation would take minutes for each program.
      local card=sm_${FERRULE_ARCHITECTURES:-90}
      local runtime=$toolchains/omp/usr/lib/llvm-19/lib/libomptarget-nvptx-$card.bc
      use_openmp_target "--offload-arch=$card --libomptarget-nvptx-bc-path=$runtime --cuda-path=$toolchains/cuda-12 -Wno-unknown-cuda-version"
      ;;
    sanitize)
      options+=(-DFERRULE_ACCELERATOR=none -DFERRULE_MPI=OFF -DCMAKE_BUILD_TYPE=None
        "-DCMAKE_CXX_FLAGS=-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS")
      ;;
    *)
      echo "dev: there is no build named '$1'" >&2
      return 2
      ;;
  esac
}
