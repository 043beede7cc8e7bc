#!/bin/sh
# Installs this checkout as the edge-eyes service, or upgrades it in place: sudo deploy/install.sh
set -eu
umask 022

CHECKOUT=$(cd "$(dirname "$0")/.." && pwd)
PYTHON=/usr/bin/python3 # the one that apt's picamera2 is built for
VENV=/opt/edge-eyes/venv
KERNELS=/opt/edge-eyes/kernels
STATE=/var/lib/edge-eyes
CONFIG=/etc/edge-eyes/config.toml

say() { echo "install: $*" >&2; }
fail() { say "$@"; exit 1; }
is_installed() { [ "$(dpkg-query -W -f='${db:Status-Status}' "$1" 2> /dev/null)" = installed ]; }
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
    if ! { is_installed python3-venv && is_installed python3-numpy && is_installed python3-picamera2; }; then
        say "installing system packages"
        apt-get update -qq || say "some package lists could not be fetched; going on with those at hand"
        set -- python3-venv python3-numpy
        if apt-cache show python3-picamera2 > /dev/null 2>&1; then
            set -- "$@" python3-picamera2
        else
            say "apt has no python3-picamera2, so only USB webcams and streams will work"
        fi
        apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "$@"
    fi
    $PYTHON -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "this needs Python 3.11 or later: use Raspberry Pi OS Bookworm or Trixie"
}

install_program() {
    say "installing the program in $VENV"
    # There is no pip after an install that was cut short, or an OS upgrade to another Python.
    if ! $VENV/bin/python -c 'import pip, sys; sys.exit(sys.prefix not in pip.__file__)' 2> /dev/null; then
        $PYTHON -m venv --clear --system-site-packages $VENV
    fi
    # picamera2's compiled parts work only with the system's numpy. /tmp may be in memory, of which there is little.
    numpy=$($PYTHON -I -c 'import numpy; print(numpy.__version__)')
    (cd "$CHECKOUT" && TMPDIR=/var/tmp $VENV/bin/python -m pip install --quiet --no-cache-dir --prefer-binary \
        --disable-pip-version-check '.[mqtt,update]' "numpy==$numpy")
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
    systemctl --quiet enable edge-eyes.service edge-eyes-update.timer
}

# Numba's cache is code, so root must not load the service's. Root compiles, and each gets a copy.
warm_cache() {
    say "compiling for this processor, which can take some minutes"
    EDGE_EYES_STATE_DIR=$KERNELS/unused NUMBA_CACHE_DIR=$KERNELS \
        $VENV/bin/edge-eyes run --demo --frames 3 --format none || return
    (cd $KERNELS && tar -c . | runuser -u edge-eyes -- sh -c "mkdir -p $STATE/numba && tar -xC $STATE/numba") || return
    package=$($VENV/bin/python -I -c 'import edge_eyes; print(*edge_eyes.__path__)')
    for folder in "$KERNELS"/*_*; do # each is named after its subpackage, and a hash
        name=${folder##*/}
        cp "$folder"/* "$(find "$package" -path "*/${name%_*}/__pycache__")/" || return
    done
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
say "choose outputs in $CONFIG, and check everything with 'sudo edge-eyes doctor'"
