#!/bin/bash
# Real systemd in a 512 MB virtual machine: the install script, then a reboot and the shipped units under abuse.
# Needs qemu-system-x86. Name checks of systemd_checks.py as arguments to run only those after the reboot.
# shellcheck source=tests/rigs/roots.sh
. "$(dirname "$0")/roots.sh"

fresh_device trixie
# As on Pi OS, the video group may use the DMA heap. vivid is the kernel's own virtual webcam.
echo 'SUBSYSTEM=="dma_heap", GROUP="video", MODE="0660", SYMLINK+="dma_heap/vidbuf_cached"' > "$ROOT/etc/udev/rules.d/rig.rules"
echo 'options vivid node_types=0x1 num_inputs=1' > "$ROOT/etc/modprobe.d/rig.conf"
cat > "$ROOT/etc/systemd/system/rig.service" <<UNIT
[Unit]
After=multi-user.target
Wants=multi-user.target
SuccessAction=poweroff
FailureAction=poweroff
[Service]
Type=oneshot
WorkingDirectory=/opt/checkout
Environment=HOME=/root
ExecStart=/usr/bin/python3 tests/rigs/systemd_checks.py $*
StandardOutput=file:/dev/ttyS1
UNIT
rm -f "$ROOT.img"
mke2fs -q -t ext4 -m 0 -d "$ROOT" "$ROOT.img" 4000M

# With fixed addresses, qemu translates each library once and not at every start.
for boot in first second; do
    qemu-system-x86_64 -accel tcg -cpu max -m 512 -nic none -display none -no-reboot \
        -serial "file:$ROOT.$boot.console" -serial stdio -drive "file=$ROOT.img,if=virtio,format=raw,cache=unsafe" \
        -kernel "$ROOT"/boot/vmlinuz-* -initrd "$ROOT"/boot/initrd.img-* \
        -append 'root=/dev/vda rw console=ttyS0 no_timer_check norandmaps mitigations=off modprobe.blacklist=kvm_amd systemd.unit=rig.service' < /dev/null | tee "$ROOT.$boot.log"
    grep -q '^all passed' "$ROOT.$boot.log"
done
