#!/usr/bin/env bash
# tidy.sh FILE FLAG...: runs clang-tidy, unless it has already passed exactly this input.
set -euo pipefail

file=$1
shift
passes=${XDG_CACHE_HOME:-$HOME/.cache}/ferrule/clang-tidy

# The files are found anew each time, since a new header can hide an old one.
inputs=$(clang++-22 "$@" -D__clang_analyzer__ -M -MT '' "$file" | tr -d ':\134')
settings=$(clang-tidy-22 --version && stat -L -c '%s %Y' "$(command -v clang-tidy-22)" &&
  clang-tidy-22 --dump-config "$file" -- && printf '%s\n' "$@")

# Of the program, its settings, the flags, and every byte of every file that it reads.
digest() {
  { echo "$settings" && xargs sha256sum <<<"$inputs"; } | sha256sum | cut -d' ' -f1
}

key=$(digest)
[ ! -e "$passes/$key" ] || exit 0
clang-tidy-22 --quiet "$file" -- "$@" 2>&1 | { grep -v ' generated' || true; }
# A file that was edited meanwhile has not passed.
[ "$(digest)" = "$key" ] || exit 0
mkdir -p "$passes"
touch "$passes/$key"
