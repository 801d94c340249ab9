#!/usr/bin/env bash
# run.sh installed|archive BUILD_FOLDER [CMAKE OPTION...], or run.sh fetched [CMAKE OPTION...]:
# uses Ferrule that way, as a user would, from outside the checkout. The archive's user wrote for
# the last release.
set -euo pipefail
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

# snippet PAGE K: the page's K-th block of CMake.
snippet() {
  awk -v k="$2" '/^```/ { on = $0 == "```cmake" && ++seen == k; next } on' "$root/$1"
}

way=$1
shift
cp -r "$root/tests/package" "$work/user"
page=docs/installing.md examples=examples
[ "$way" != archive ] || page=tests/release/0.1.0/manual.md examples=tests/release/0.1.0/examples
cp "$root/$examples/tour.cpp" "$work/user/main.cpp"
cp "$root/examples/matrix_free_mpi.cpp" "$work/user/on_ranks.cpp"
case $way in
  installed)
    quietly cmake --install "$1" --prefix "$work/first"
    mv "$work/first" "$work/prefix"
    ;;
  archive)
    quietly cpack --config "$1/CPackConfig.cmake" -B "$work/packed"
    mkdir "$work/prefix"
    tar xf "$work"/packed/ferrule-*.tar.gz -C "$work/prefix" --strip-components=1
    ;;
esac
if [ "$way" = fetched ]; then
  { snippet "$page" 2 && snippet "$page" 1 | grep -v find_package; } >"$work/user/manual.cmake"
  set -- "-DFERRULE_URL=$(publish_sources)" "$@"
  printf '%%%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n' >"$work/stiffness.mtx"
else
  snippet "$page" 1 >"$work/user/manual.cmake"
  if [ "$way" = installed ] && [ -e "$work/prefix/bin/ferrule-mpi" ]; then
    snippet docs/mpi.md 1 >>"$work/user/manual.cmake"
  fi
  set -- "-DCMAKE_PREFIX_PATH=$work/prefix" "${@:2}"
  "$work/prefix/bin/ferrule" convert poisson2d:30 "$work/stiffness.mtx"
fi

cd "$work"
quietly cmake -S user -B build "$@"
quietly cmake --build build --parallel "$(nproc)"
build/app | tee output
grep -q '^total 250000750000, ' output
build/plain
build/header_only
[ ! -e build/on_ranks ] || build/on_ranks

libraries=$(ldd build/app)
! grep -E 'lib(cu|hip)(blas|sparse|solver|fft|rand)|libmpi' <<<"$libraries" || fail "it links what it does not call"
command=$(grep '"command".*user/plain.cpp' build/compile_commands.json)
grep -q -- -ffp-contract=off <<<"$command" || fail "the contraction flag is missing: $command"
flags=$(grep -oE ' -[WOfmgw][^ ]*' <<<"$command" | tr -d '\n')
[ "$flags" = " -Wconversion -Wold-style-cast -Werror -ffp-contract=off" ] || fail "the user's flags changed:$flags"
grep -q '^CMAKE_BUILD_TYPE:STRING=$' build/CMakeCache.txt || fail "the user's build type changed"
grep -q 'Total Tests: 0' <<<"$(ctest --test-dir build -N)" || fail "the user got Ferrule's tests"
quietly cmake --install build --prefix "$work/users_own"
[ ! -e "$work/users_own" ] || fail "Ferrule joined the user's installation"
