#!/bin/bash
# The aarch64 wheels on an emulated Cortex-A53 must give the same pupils as this machine. It says nothing of speed.
# shellcheck source=tests/rigs/roots.sh
. "$(dirname "$0")/roots.sh"

need arm64 qemu
site=$CACHE/arm-site
if [ "$(requirements 3.11)" != "$(cat "$site/requirements" 2> /dev/null)" ]; then
    rm -rf "$site"
    python3 -m pip install -q --no-compile --no-warn-conflicts --python-version 3.11 --only-binary :all: --target "$site" \
        --platform=manylinux{2014,_2_{17..36}}_aarch64 'numpy==1.24.*' -r <(requirements 3.11)
    requirements 3.11 > "$site/requirements"
fi
# Both sides run one copy, so that edits to the checkout meanwhile do no harm.
rm -rf "$CACHE/arm-copy" && mkdir "$CACHE/arm-copy" && cp -a "$CHECKOUT/edge_eyes" "$CACHE/arm-copy" && cd "$CACHE/arm-copy"
PYTHONPATH=$PWD python3 "$RIGS/arm_checks.py" "$CACHE/qemu/usr/bin/qemu-aarch64" -cpu cortex-a53 -L "$CACHE/arm64" \
    -E PYTHONHOME="$CACHE/arm64/usr" -E PYTHONPATH="$site:$PWD" -E NUMBA_CACHE_DIR="$site/numba-cache" \
    "$CACHE/arm64/usr/bin/python3.11"
