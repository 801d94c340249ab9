#!/usr/bin/env bash
# mistakes.sh HOST_COMPILER NVCC: each mistake gets a short error from nvcc, with Ferrule as a system
# header, as users have it. A file for the host alone may make them all.
set -euo pipefail
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/../package/common.sh"

flags=(-std=c++20 -isystem "$root/include" "$root/tests/kernels/mistakes.cpp")
messages=([1]=must_be_marked_for_device [2]=must_be_marked_for_device [3]=unmarked_helper
  [4]="cannot capture a std::vector" [5]="as T&" [6]="no generic lambda" [7]="with FERRULE_LAMBDA")
for k in "${!messages[@]}"; do
  quietly "$1" -fsyntax-only "-DMISTAKE=$k" "${flags[@]}"
  ! "$2" -x cu --extended-lambda --expt-relaxed-constexpr -ptx -o "$work/out" "-DMISTAKE=$k" "${flags[@]}" \
    2>"$work/log" || fail "mistake $k compiles"
  grep -q "error.*${messages[k]}" "$work/log" || fail "mistake $k: $(cat "$work/log")"
  [ "$(wc -c <"$work/log")" -lt 4000 ] || fail "mistake $k has a long message: $(cat "$work/log")"
done
