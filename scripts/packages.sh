# shellcheck shell=bash
# Installs and unpacks Debian and conda-forge packages.

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the packages that are missing.
install_packages() {
  local package missing=()
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if ! command -v apt-get >/dev/null; then
    echo "dev: this is not Debian or Ubuntu; make sure that you have: ${missing[*]}" >&2
    return 0
  fi
  echo "dev: installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# unpack_packages FOLDER SUITE PACKAGE...
# Unpacks without installing, so that the system keeps its own versions. SUITE is `system`, or a
# Debian suite, which is fetched from the mirror that the system uses.
unpack_packages() {
  local folder=$1 suite=$2 work options=() archive
  shift 2
  work=$(mktemp -d)
  mkdir -p "$work/lists/partial" "$folder"
  options=(-qq "-oDir::State::Lists=$work/lists" "-oDir::Cache=$work" "-oAPT::Sandbox::User=$(id -un)")
  if [ "$suite" != system ]; then
    local mirror
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$') || {
      echo "dev: $* come from Debian $suite, and this system has no Debian mirror" >&2
      return 1
    }
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$work/sources.list"
    options+=("-oDir::Etc::SourceList=$work/sources.list" -oDir::Etc::SourceParts=/dev/null)
  fi
  apt-get "${options[@]}" update >&2
  (cd "$work" && apt-get "${options[@]}" download "$@" >&2)
  for archive in "$work"/*.deb; do dpkg -x "$archive" "$folder"; done
  rm -rf "$work"
}

# conda_packages FOLDER ARGUMENT...
conda_packages() {
  local folder=$1
  shift
  if ! command -v micromamba >/dev/null; then
    echo "dev: this toolchain comes from conda-forge; install micromamba first" >&2
    return 1
  fi
  micromamba create -q -y -p "$folder" -c conda-forge "$@" >&2
}
