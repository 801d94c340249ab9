# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "$*" >&2
  exit 1
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
  "$@" >"$work/log" 2>&1 || fail "$(cat "$work/log")"
}

# Makes a repository of the sources as they are now, committed or not, and prints its URL.
publish_sources() {
  mkdir "$work/repository"
  cp -r "$root"/{CMakeLists.txt,pyproject.toml,LICENSE,README.md,c,cli,cmake,fortran,include,petsc,python,src} "$work/repository"
  git -C "$work/repository" init -q -b main
  git -C "$work/repository" add .
  git -C "$work/repository" -c user.name=test -c user.email= commit -qm sources
  echo "file://$work/repository"
}
