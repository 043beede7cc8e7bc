#!/bin/bash
# The real picamera2 on libcamera's virtual camera, after deploy/install.sh on Debian Trixie.
# Bookworm's libcamera has no virtual camera, so its picamera2 runs here too.
# shellcheck source=tests/rigs/roots.sh
. "$(dirname "$0")/roots.sh"

fresh_device trixie
in_root deploy/install.sh
uncache_libraries
failed=0
for version in $NEW_PICAMERA2 $OLD_PICAMERA2; do
    in_root dpkg -i "/opt/repository/picamera2-$version.deb" > /dev/null
    echo "picamera2 $version"
    in_root /opt/edge-eyes/venv/bin/python tests/rigs/picamera2_checks.py || failed=1
done
exit $failed
