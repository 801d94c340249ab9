#!/usr/bin/env bash
# Installs the Python package from a wheel and from a git URL, each into a new environment.
set -euo pipefail
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

# use WHAT: installs it, and tries the module, its types and the command.
use() {
  rm -rf environment
  python3 -m venv environment
  quietly environment/bin/pip install "$1"
  environment/bin/ferrule convert poisson2d:30 a.mtx
  environment/bin/python - <<'END'
import importlib.metadata, importlib.resources, numpy, ferrule

a = ferrule.read_matrix("a.mtx")
x, result = ferrule.solve(a, a @ numpy.ones(900))
assert result.converged and numpy.allclose(x, 1)
assert ferrule.__version__ == importlib.metadata.version("ferrule")
assert all((importlib.resources.files(ferrule) / name).is_file() for name in ("py.typed", "_native.pyi"))
END
  echo "it works from $1"
}

url=$(publish_sources)
cd "$work"
python3 -m venv builder
quietly builder/bin/pip wheel --no-deps -w wheels ./repository
use wheels/ferrule-*.whl
use "git+$url"
