#!/bin/sh
# Installs this checkout as the edge-eyes service, or upgrades it in place: sudo deploy/install.sh
set -eu
umask 022

CHECKOUT=$(cd "$(dirname "$0")/.." && pwd)
PYTHON=/usr/bin/python3 # the one that apt's picamera2 is built for
VENV=/opt/edge-eyes/venv
STATE=/var/lib/edge-eyes
CONFIG=/etc/edge-eyes/config.toml
ROTATION=/etc/logrotate.d/edge-eyes

say() { echo "install: $*" >&2; }
fail() { say "$@"; exit 1; }
is_installed() { [ "$(dpkg-query -W -f='${db:Status-Status}\n' "$@" 2> /dev/null | grep -cx installed)" = $# ]; }
systemd_runs() { [ -d /run/systemd/system ]; }

check_system() {
    # 32-bit Pi OS boots a 64-bit kernel on newer boards, so the kernel alone does not tell.
    case "$(uname -m) $(getconf LONG_BIT) $(dpkg --print-architecture 2> /dev/null)" in
    armv* | i?86* | *" 32 "* | *armhf | *armel)
        fail "this OS is 32-bit, for which Numba and LiteRT have no build." \
            "Write 64-bit Raspberry Pi OS with Raspberry Pi Imager (Zero 2 W, Pi 3 or later), then run this again."
        ;;
    esac
    [ $# = 0 ] || fail "usage: sudo $0 (and sudo deploy/uninstall.sh to undo it)"
    [ "$(id -u)" = 0 ] || fail "run it as root: sudo $0"
    command -v apt-get > /dev/null || fail "this needs Raspberry Pi OS or Debian"
}

install_packages() {
    export DEBIAN_FRONTEND=noninteractive
    if ! is_installed python3-venv python3-numpy logrotate python3-picamera2; then
        say "1 of 3: installing system packages"
        apt-get update -q || say "some package lists could not be fetched; going on with those at hand"
        set -- python3-venv python3-numpy logrotate
        if apt-cache show python3-picamera2 > /dev/null 2>&1; then
            set -- "$@" python3-picamera2
        else
            say "apt has no python3-picamera2, so only USB webcams and streams will work"
        fi
        apt-get -o DPkg::Lock::Timeout=300 install -y -q --no-install-recommends "$@"
    fi
    $PYTHON -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "this needs Python 3.11 or later: use Raspberry Pi OS Bookworm or Trixie"
}

install_program() {
    say "2 of 3: installing the program in $VENV"
    # There is no pip after an install that was cut short, or an OS upgrade to another Python.
    if ! $VENV/bin/python -c 'import pip, sys; sys.exit(sys.prefix not in pip.__file__)' 2> /dev/null; then
        $PYTHON -m venv --clear --system-site-packages $VENV
    fi
    # picamera2's compiled parts work only with the system's numpy. /tmp may be in memory, of which there is little.
    numpy=$($PYTHON -I -c 'import numpy; print(numpy.__version__)')
    { cat "$CHECKOUT/deploy/constraints.txt" && echo "numpy==$numpy"; } > $VENV/constraints.txt
    # As a variable, the constraints also reach the tools that build the wheel.
    (cd "$CHECKOUT" && PIP_CONSTRAINT=$VENV/constraints.txt TMPDIR=/var/tmp $VENV/bin/python -m pip install \
        --no-cache-dir --prefer-binary --disable-pip-version-check --no-warn-conflicts '.[mqtt,update]')
    ln -sf $VENV/bin/edge-eyes /usr/local/bin/edge-eyes
}

install_files() {
    getent group edge-eyes > /dev/null || groupadd --system edge-eyes
    getent passwd edge-eyes > /dev/null ||
        useradd --system --gid edge-eyes --groups video --home-dir $STATE --shell /usr/sbin/nologin edge-eyes
    install -d -o edge-eyes -g edge-eyes $STATE
    # It may come to hold passwords.
    [ -e $CONFIG ] || install -D -m 640 -g edge-eyes "$CHECKOUT/deploy/config.toml" $CONFIG
    install -m 644 "$CHECKOUT"/deploy/*.service "$CHECKOUT"/deploy/*.timer /etc/systemd/system/
    [ -e $ROTATION ] || install -D -m 644 "$CHECKOUT/deploy/logrotate.conf" $ROTATION
    systemctl --quiet enable edge-eyes.service edge-eyes-update.timer
}

# Compiled kernels are code, so root compiles them, into the package, where every user reads them.
warm_cache() {
    say "3 of 3: compiling for this processor, which can take some minutes"
    rm -rf /opt/edge-eyes/kernels $STATE/numba # what earlier installs compiled
    unset NUMBA_CACHE_DIR
    # A process for each module: all in one would take most of a Zero 2 W's memory.
    (cd "$CHECKOUT" && grep -rl --include='*.py' '^@entry' edge_eyes) | sed 's/\.py$//; s|/|.|g' | sort |
        while read -r module; do
            say "    $module"
            $VENV/bin/python -I -c "import logging; logging.disable(); import $module"
        done
    EDGE_EYES_STATE_DIR=$VENV/unused $VENV/bin/edge-eyes run --demo --frames 3 --format none
}

check_system "$@"
install_packages
install_program
install_files
if systemd_runs; then
    systemctl daemon-reload
    systemctl stop edge-eyes.service # the compiler needs its memory
fi
warm_cache || say "that failed; the service will try again"
sync
if systemd_runs; then
    systemctl start edge-eyes-update.timer
    systemctl start edge-eyes.service || fail "the service did not start: see 'sudo edge-eyes doctor'"
    say "done: $(systemctl show --value --property=StatusText edge-eyes.service)"
else
    say "done: the service starts at the next boot"
fi
if EDGE_EYES_STATE_DIR=$STATE $VENV/bin/edge-eyes model status | grep -q 'newer than the active'; then
    say "an older installed model stays in use: 'sudo edge-eyes model rollback --to-builtin' changes to the new one"
fi
say "choose outputs in $CONFIG, and check everything with 'sudo edge-eyes doctor'"
