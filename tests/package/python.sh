#!/usr/bin/env bash
# Builds a wheel from a git URL, as `pip install` would, and uses it in a new environment.
set -euo pipefail
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

url=$(publish_sources)
cd "$work"
python3 -m venv environment
quietly environment/bin/pip wheel --no-deps -w wheels "git+$url"
rm -rf repository
quietly environment/bin/pip install wheels/ferrule-*.whl
environment/bin/ferrule convert poisson2d:30 a.mtx
environment/bin/python - <<'END'
import importlib.metadata, importlib.resources, numpy, ferrule

a = ferrule.read_matrix("a.mtx")
x, result = ferrule.solve(a, a @ numpy.ones(900))
assert result.converged and numpy.allclose(x, 1)
assert ferrule.__version__ == importlib.metadata.version("ferrule")
assert all((importlib.resources.files(ferrule) / name).is_file() for name in ("py.typed", "_native.pyi"))
END
echo "the wheel works"

quietly environment/bin/pip install torch jax pytest
environment/bin/python "$root/examples/interfaces/conductivity.py"
environment/bin/python -m pytest -q -p no:cacheprovider "$root/tests/python/test_gradients.py"
