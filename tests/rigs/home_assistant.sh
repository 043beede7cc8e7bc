#!/bin/bash
# A real Home Assistant and Mosquitto discover a device, follow it and forget it. They run in a network namespace that
# has only loopback. It needs mosquitto, iproute2, edge-eyes[fleet,test] on the PATH, and Python 3.13 for Home Assistant.
set -euo pipefail
rigs=$(cd "$(dirname "$0")" && pwd)
environment=${HOME_ASSISTANT_ENV:-${XDG_CACHE_HOME:-$HOME/.cache}/edge-eyes-rigs/home-assistant}

[ -x "$environment/bin/python" ] || "${HOME_ASSISTANT_PYTHON:-python3.13}" -m venv "$environment"
# Home Assistant would fetch the second, which its MQTT integration needs, as it runs.
"$environment/bin/python" -m pip install -q homeassistant==2025.4.4 paho-mqtt==2.1.0

export PATH=$PATH:/usr/sbin:/sbin
# shellcheck disable=SC2016
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$0" "$1"' \
    "$environment/bin/python" "$rigs/home_assistant_checks.py"
