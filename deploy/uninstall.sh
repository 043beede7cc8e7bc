#!/bin/sh
# Removes the service and the program: sudo deploy/uninstall.sh [--purge]
# The config, installed models and saved results stay, unless --purge is given. apt's packages always stay.
set -eu

fail() { echo "uninstall: $*" >&2; exit 1; }

case "$*" in "" | --purge) ;; *) fail "usage: sudo $0 [--purge]" ;; esac
[ "$(id -u)" = 0 ] || fail "run it as root: sudo $0"

for unit in edge-eyes-update.timer edge-eyes-update.service edge-eyes.service; do
    [ -e /etc/systemd/system/$unit ] || continue
    if [ -d /run/systemd/system ]; then systemctl stop $unit; fi
    systemctl --quiet disable $unit
    rm /etc/systemd/system/$unit
done
if [ -d /run/systemd/system ]; then systemctl daemon-reload; fi
rm -rf /opt/edge-eyes/venv /opt/edge-eyes/kernels /usr/local/bin/edge-eyes /var/lib/edge-eyes/numba
rmdir /opt/edge-eyes 2> /dev/null || true # the checkout may be in it

if [ "$*" = --purge ]; then
    rm -rf /etc/edge-eyes /etc/logrotate.d/edge-eyes /var/lib/edge-eyes
    if getent passwd edge-eyes > /dev/null; then userdel edge-eyes; fi
    echo "uninstall: done" >&2
else
    echo "uninstall: done; /etc/edge-eyes and /var/lib/edge-eyes are kept (--purge removes them)" >&2
fi
