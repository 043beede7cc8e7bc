#!/bin/bash
# The real picamera2 on libcamera's virtual camera, after deploy/install.sh on Debian Trixie.
# shellcheck source=tests/rigs/roots.sh
. "$(dirname "$0")/roots.sh"

fresh_device trixie
in_root deploy/install.sh
in_root /opt/edge-eyes/venv/bin/python tests/rigs/picamera2_checks.py
