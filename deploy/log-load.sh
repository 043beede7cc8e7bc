#!/bin/sh
# Logs the service's share of one core and its memory, with the board's temperature, clock and throttling, as CSV:
# deploy/log-load.sh [SECONDS_BETWEEN_ROWS [ROWS]] > load.csv        What this board cannot tell is left empty.
set -eu

INTERVAL=${1:-5}
ROWS=${2:--1}
TICKS=$(getconf CLK_TCK)

thousandths() { awk '{ printf "%.1f", $1 / 1000 }' "$1" 2> /dev/null || true; }
# Uptime, the service's process and its clock ticks so far. The process changes when the service restarts.
sample() {
    pid=$(systemctl show --value --property=MainPID edge-eyes.service)
    echo "$(cut -d' ' -f1 /proc/uptime) $pid $(awk '{ print $14 + $15 }' "/proc/$pid/stat" 2> /dev/null)"
}

echo time,cpu_percent,memory_mb,temperature_c,clock_mhz,throttled
before=$(sample)
while [ "$ROWS" != 0 ]; do
    sleep "$INTERVAL"
    after=$(sample)
    cpu=$(echo "$before $after" | awk "NF == 6 && \$2 == \$5 { printf \"%.2f\", 100 * (\$6 - \$3) / $TICKS / (\$4 - \$1) }")
    pid=$(echo "$after" | cut -d' ' -f2)
    memory=$(awk '/^VmRSS/ { printf "%.1f", $2 * 1024 / 1e6 }' "/proc/$pid/status" 2> /dev/null || true)
    temperature=$(thousandths /sys/class/thermal/thermal_zone0/temp)
    # The firmware's own figure: the kernel's does not show throttling.
    clock=$(vcgencmd measure_clock arm 2> /dev/null | awk -F= '/^frequency/ { printf "%.1f", $2 / 1e6 }')
    clock=${clock:-$(thousandths /sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq)}
    throttled=$(vcgencmd get_throttled 2> /dev/null | sed -n 's/^throttled=//p')
    echo "$(date -u +%FT%TZ),$cpu,$memory,$temperature,$clock,$throttled"
    before=$after
    ROWS=$((ROWS - 1))
done
