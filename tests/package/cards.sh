#!/usr/bin/env bash
# A plain CMake build, which is what a package comes from, holds code for all common cards. The whole
# library would take half an hour, so this compiles one file of kernels.
set -euo pipefail
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

quietly cmake -S "$root" -B "$work/build" -G Ninja -DFERRULE_BUILD_TESTS=ON -DFERRULE_WARNINGS_AS_ERRORS=ON
if ! grep -q 'accelerator: cuda' "$work/log"; then
  echo "the test of cards is skipped, as it needs the CUDA toolkit"
  exit 0
fi
object=tests/CMakeFiles/whole_process.dir/whole_process.cpp.o
quietly ninja -C "$work/build" "$object"
cards=$(ninja -C "$work/build" -t commands "$object" | grep -o 'sm_[0-9]*' | xargs)
[[ $cards == sm_7?\ sm_80\ sm_90* ]] || fail "a plain build holds code for $cards alone"
echo "a plain build holds code for $cards"
