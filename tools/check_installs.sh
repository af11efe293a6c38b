#!/usr/bin/env bash
# Installs the committed code in clean environments outside the checkout, in the three ways that users do.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
uv=$root/.tools/bin/uv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

install() {
    "$uv" venv --quiet --python "$root/.venv/bin/python" "$1"
    "$uv" pip install --quiet --python "$1/bin/python" "$2"
}

"$uv" build --quiet --wheel --out-dir . "$root"
wheel=$(ls "$scratch"/*.whl)

install client "$wheel"
client/bin/python -c "
from importlib.util import find_spec
from broadsheet.client import AsyncClient, Client
assert not any(map(find_spec, ['sqlalchemy', 'numba', 'scipy', 'faiss']))"
if client/bin/broadsheet status 2>hint; then exit 1; fi
grep --quiet "needs its server extra" hint

install wheel "$wheel[server]"
install git "broadsheet[server] @ git+file://$root"
# The tests run this same code, so an install need not compile its kernels again. It must have every file, and
# the libraries to import the server and to store an article.
diff --recursive --exclude __pycache__ {wheel,git}/lib/python*/site-packages/broadsheet
git -C "$root" ls-files {protos,server,client,storage}/broadsheet | while read -r file; do
    cmp "$root/$file" wheel/lib/python*/site-packages/"${file#*/}"
done
git/bin/broadsheet --version >/dev/null
wheel/bin/python -c "import broadsheet.server.service, broadsheet.server.worker.schedule, broadsheet.server.web.app"
printf 'id,title\na1,Gold falls\n' >articles.csv
wheel/bin/broadsheet import articles articles.csv >/dev/null
wheel/bin/broadsheet status --json | wheel/bin/python -c "import json, sys; assert json.load(sys.stdin)['articles'] == 1"
echo "The client alone, the wheel and the git URL all install and run."
