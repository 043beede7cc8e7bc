# shellcheck shell=bash
# Debian root file systems for the rigs, each built once.
# Needs root on x86-64 Debian, mmdebstrap, and a python3 with pip and this project's dependencies.
set -euo pipefail

RIGS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
CHECKOUT=$(dirname "$(dirname "$RIGS")")
CACHE=${EDGE_EYES_RIG_CACHE:-$HOME/.cache/edge-eyes-rigs}
SMALL=(--dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*')
# Trixie's picamera2, and the release on PyPI that is nearest to Bookworm's 0.3.29.
NEW_PICAMERA2=0.3.38
OLD_PICAMERA2=0.3.30
TEST_TOOLS=(pytest selenium jinja2 pandas python-xlib)
mkdir -p "$CACHE"
CACHE=$(realpath "$CACHE")

# need NAME...: runs build_NAME into $CACHE/NAME, unless an earlier run finished it.
need() {
    local name
    for name; do
        [ -e "$CACHE/$name.done" ] && continue
        echo "building $CACHE/$name" >&2
        rm -rf --one-file-system "${CACHE:?}/$name"
        "build_$name" "$CACHE/$name"
        touch "$CACHE/$name.done"
    done
}

build_bookworm() {
    mmdebstrap --variant=apt "${SMALL[@]}" --include=python3-{venv,numpy,pil,av} \
        --include=logrotate,systemd,passwd bookworm "$1"
}

# Trixie's own libcamera gives no frames from its virtual camera, so that comes from the backports.
build_trixie() {
    # shellcheck disable=SC2016
    mmdebstrap --variant=apt "${SMALL[@]}" \
        --include=python3-{venv,numpy,pil,av,prctl,piexif,tqdm,jsonschema,libarchive-c} \
        --include=linux-image-amd64,systemd-sysv,udev,dbus,passwd,logrotate,v4l-utils \
        --dpkgopt='path-exclude=/usr/lib/modules/*/kernel/drivers/net/*' \
        --dpkgopt='path-exclude=/usr/lib/modules/*/kernel/drivers/gpu/*' \
        --essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"
            echo MODULES=list > "$1/etc/initramfs-tools/conf.d/rig"
            printf "virtio_pci\nvirtio_blk\next4\ncrc32c_generic\n" > "$1/etc/initramfs-tools/modules"' \
        --customize-hook='sed -n "s/ trixie main/ trixie-backports main/p" "$1/etc/apt/sources.list" \
                > "$1/etc/apt/sources.list.d/backports.list"
            chroot "$1" apt-get update
            chroot "$1" apt-get install -y --no-install-recommends -t trixie-backports python3-libcamera libcamera-ipa
            chroot "$1" sh -c "cd /opt && apt-get download qemu-user"' \
        trixie "$1"
}

build_arm64() {
    mmdebstrap --variant=extract --arch=arm64 --include=python3,libstdc++6,zlib1g,libgomp1 bookworm "$1"
}

# Trixie's static qemu: Bookworm's crashes in LiteRT.
build_qemu() {
    need trixie
    dpkg -x "$CACHE"/trixie/opt/qemu-user_*.deb "$1"
}

# Debian has no python3-picamera2, so make both from the real releases, in an apt repository for install.sh to find.
build_picamera2() {
    local version package modules deb
    mkdir -p "$1/repository"
    for version in $OLD_PICAMERA2 $NEW_PICAMERA2; do
        package=$1/$version modules=$1/$version/usr/lib/python3/dist-packages deb=picamera2-$version.deb
        mkdir -p "$package/DEBIAN"
        python3 -m pip install -q --no-deps --no-compile --python-version 3.13 --only-binary :all: --target "$modules" \
            "picamera2==$version" simplejpeg videodev2
        sed -i '1i import virtual_camera' "$modules/picamera2/__init__.py"
        echo 'virtual_camera.fit()' >> "$modules/picamera2/__init__.py"
        printf '%s\n' 'Package: python3-picamera2' "Version: $version" 'Architecture: amd64' 'Maintainer: edge-eyes' \
            'Description: picamera2 for the rigs' > "$package/DEBIAN/control"
        dpkg-deb --build "$package" "$1/repository/$deb" > /dev/null
        (cd "$1/repository" && cat "$package/DEBIAN/control" && echo "Filename: ./$deb" &&
            echo "Size: $(stat -c %s "$deb")" && echo "SHA256: $(sha256sum < "$deb" | cut -d' ' -f1)" && echo) \
            >> "$1/repository/Packages"
    done
}

# requirements PYTHON EXTRA...: what the project needs from PyPI on that Python, one a line, as the install pins it.
requirements() {
    python3 - "$CHECKOUT" "$@" <<'PYTHON'
import sys, tomllib
from packaging.requirements import Requirement
checkout, python, *extras = sys.argv[1:]
project = tomllib.load(open(f"{checkout}/pyproject.toml", "rb"))["project"]
extras = [line for extra in extras for line in project["optional-dependencies"][extra]]
print(*(line for line in project["dependencies"] + extras if not line.startswith("edge-eyes")), sep="\n")
for pin in (Requirement(line) for line in open(f"{checkout}/deploy/constraints.txt").read().splitlines() if line[:1].isalpha()):
    if not pin.marker or pin.marker.evaluate({"python_version": python}):  # pip would judge by its own Python
        print(f"{pin.name}{pin.specifier}")
PYTHON
}

# fresh_device RELEASE: sets ROOT to a new copy of that OS, with the checkout in /opt/checkout.
# It has no network: pip and apt find what they need in /opt.
fresh_device() {
    need "$1" picamera2
    ROOT=$CACHE/$(basename "$0" .sh)-$1
    rm -rf --one-file-system "$ROOT"
    cp -a --reflink=auto "$CACHE/$1" "$ROOT"
    mkdir -p "$ROOT/opt/checkout" "$ROOT/opt/shared"
    (cd "$CHECKOUT" && git ls-files -z --cached --others --exclude-standard |
        tar --null --ignore-failed-read -cT - | tar -xC "$ROOT/opt/checkout")

    local python numpy wheels=$CACHE/wheels-$1
    read -r python numpy < <(chroot "$ROOT" /usr/bin/python3 -c \
        'import sys, numpy; print("%d.%d" % sys.version_info[:2], numpy.__version__)')
    python3 -m pip download -q --python-version "$python" --only-binary :all: -d "$wheels" "numpy==$numpy" \
        "${TEST_TOOLS[@]}" py-spy -r <(requirements "$python" mqtt update fleet plot heic)
    cp -al "$wheels" "$ROOT/opt/wheels"
    printf '[global]\nno-index = true\nfind-links = /opt/wheels\n' > "$ROOT/etc/pip.conf"

    rm -f "$ROOT"/etc/apt/sources.list "$ROOT"/etc/apt/sources.list.d/*
    if [ "$1" = trixie ]; then
        cp -a "$CACHE/picamera2/repository" "$ROOT/opt/repository"
        echo 'deb [trusted=yes] file:/opt/repository ./' > "$ROOT/etc/apt/sources.list"
        cp "$RIGS/virtual_camera.py" "$ROOT/usr/lib/python3/dist-packages/"
        cp "$RIGS/virtual.yaml" "$ROOT/usr/share/libcamera/pipeline/virtual/"
        mkdir -p "$ROOT/dev/dma_heap" && touch "$ROOT/dev/dma_heap/linux,cma"
        PYTHONPATH=$CHECKOUT python3 "$RIGS/replay.py" "$ROOT/opt/frames"
    fi
}

# New kernels map a library that was just written in megabytes at a time, which then count as resident.
# Read from the disk, as after a reboot, it holds only what is used.
uncache_libraries() {
    sync
    find "$ROOT/opt/edge-eyes" -name '*.so*' -size +1M -exec dd if={} iflag=nocache count=0 status=none \;
}

# in_root COMMAND...: runs it in ROOT's checkout. The mounts end with it.
in_root() {
    # shellcheck disable=SC2016
    unshare --mount sh -ec '
        root=$1 shared=$2; shift 2
        mount -t proc proc "$root/proc"
        mount -t sysfs -o ro sysfs "$root/sys"
        mount -t tmpfs tmpfs "$root/dev/shm"
        mount -t devpts -o newinstance devpts "$root/dev/pts"
        [ ! -d "$shared" ] || mount --bind -o ro "$shared" "$root/opt/shared"
        exec chroot "$root" env -i -C /opt/checkout HOME=/root LANG=C.UTF-8 \
            PATH=/usr/local/bin:/usr/sbin:/usr/bin "$@"' sh "$ROOT" "$CHECKOUT/../shared" "$@"
}
