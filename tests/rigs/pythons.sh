#!/bin/bash
# The device's tests after deploy/install.sh on Bookworm (Python 3.11, numpy 1.24) and Trixie (3.13, numpy 2).
# Tests that need a browser, a broker, ffmpeg or sshd are skipped there. Arguments replace the folders to test.
# shellcheck source=tests/rigs/roots.sh
. "$(dirname "$0")/roots.sh"

python=/opt/edge-eyes/venv/bin/python
failed=0
for release in bookworm trixie; do
    fresh_device $release
    in_root deploy/install.sh
    in_root $python tests/rigs/install_checks.py || failed=1
    in_root $python -m pip install -q -c /opt/edge-eyes/venv/constraints.txt "${TEST_TOOLS[@]}" '.[fleet,heic,plot]'
    uncache_libraries
    in_root $python -c 'import sys, numpy; print("Python", sys.version.split()[0], "with numpy", numpy.__version__)'
    # Training is no part of the device, and neither are its tests.
    mapfile -t training < <(cd "$CHECKOUT" && grep -rlE 'edge_eyes_lab|torch|sklearn' tests --include='test_*.py')
    in_root $python -m pytest -q -rfE "${training[@]/#/--ignore=}" "$@" || failed=1
done
exit $failed
