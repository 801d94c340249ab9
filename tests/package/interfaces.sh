#!/usr/bin/env bash
# interfaces.sh BUILD_FOLDER builds the examples in C, in Fortran and for PETSc against an installed
# and moved package. Each must give the bits of the command.
set -euo pipefail
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

quietly cmake --install "$1" --prefix "$work/first"
mv "$work/first" "$work/prefix"
cp -r "$root/examples/interfaces" "$work/user"
cd "$work"
library=$(dirname "$(find "$work/prefix" -name libferrule_c.so)")
export PKG_CONFIG_PATH=$library/pkgconfig

others=$(nm -D --defined-only "$library/libferrule_c.so" | grep -v ' ferrule_' || true)
[ -z "$others" ] || fail "libferrule_c.so exports more than its own: $others"

seq 10000 | sed 's/.*/1/' >ones.txt
expected=$(prefix/bin/ferrule solve poisson2d:100 --precond amg --rhs ones.txt --json |
  awk -F '[:,]' '/^  "iterations"/ { n = $2 } /^  "residual"/ { printf "%d iterations, residual %.16E", n, $2 }')
expect_same() {
  local output
  output=$("$@")
  [ "${output%%$'\n'*}" = "$expected" ] || fail "$* gave '$output', not '$expected'"
}

quietly cmake -S user -B build "-DCMAKE_PREFIX_PATH=$work/prefix" "-DCMAKE_C_FLAGS=-std=c99 -Wall -Wextra -Wpedantic -Werror" \
  "-DCMAKE_Fortran_FLAGS=-std=f2018 -Wall -Werror -fcheck=bounds"
quietly cmake --build build
expect_same build/poisson_c
expect_same build/poisson_fortran

read -ra flags <<<"$(pkg-config --cflags --libs ferrule)"
quietly cc user/poisson.c "${flags[@]}" -o by_pkg_config
expect_same ./by_pkg_config

[ -e prefix/bin/ferrule-mpi ] || exit 0
quietly mpifort -fcheck=bounds "$(pkg-config --variable=fortran_module ferrule)" "$root/tests/package/module_test.f90" \
  "${flags[@]}" -o module_test
mpiexec -n 3 ./module_test

[ -e "$library/libferrule_petsc.so" ] || exit 0
read -ra flags <<<"$(pkg-config --cflags --libs PETSc)"
quietly mpicc user/poisson_petsc.c "${flags[@]}" -o poisson_petsc
for ranks in 1 3; do
  expect_same mpiexec -n $ranks ./poisson_petsc -dll_append "$library/libferrule_petsc.so" -ksp_type ferrule \
    -ferrule_precond amg
done
