#!/usr/bin/env bash
# run.sh BUILD_FOLDER [CMAKE OPTION...]: installs a build, moves it, and uses it as a user would.
set -euo pipefail
build=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$build" --prefix "$work/first" >/dev/null
mv "$work/first" "$work/prefix"
cmake -S "$(dirname "$0")" -B "$work/build" "-DCMAKE_PREFIX_PATH=$work/prefix" "$@" >/dev/null
cmake --build "$work/build" --parallel 2 >/dev/null

cd "$work"
prefix/bin/ferrule convert poisson2d:30 stiffness.mtx
build/app | tee output
grep -q '^total 250000750000, ' output
build/plain
build/header_only
if ldd build/app | grep -E 'lib(cu|hip)(blas|sparse|solver|fft|rand)'; then
  echo "a program that calls no vendor library links one"
  exit 1
fi
