#!/bin/sh
# Takes a flame graph of the live service with py-spy: sudo deploy/flame-graph.sh [FILE.svg [SECONDS]]
set -eu

OUTPUT=${1:-edge-eyes-flame.svg}
DURATION=${2:-60}
VENV=/opt/edge-eyes/venv

fail() { echo "flame-graph: $*" >&2; exit 1; }

[ "$(id -u)" = 0 ] || fail "run it as root: sudo $0"
pid=$(systemctl show --value --property=MainPID edge-eyes.service)
[ "$pid" != 0 ] || fail "the service is not running: sudo systemctl start edge-eyes"
[ -x $VENV/bin/py-spy ] || $VENV/bin/python -m pip install --quiet --disable-pip-version-check py-spy

# The service mostly sleeps, so it takes many samples to see its work. They do not pause it.
$VENV/bin/py-spy record --pid "$pid" --nonblocking --rate 500 --duration "$DURATION" --output "$OUTPUT"
