"""What the times were measured with."""

from collections.abc import Iterator

from benchmarks.report import Table
from benchmarks.setting import Setting
from edge_eyes.measure.machine import describe_machine


def measure_machine(setting: Setting) -> Iterator[Table]:
    machine = describe_machine()
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    rows = [
        ["CPU", f"one core of {machine['board'] or machine['cpu']} {machine['cpu_kind'] or ''}"],
        ["governor", machine["governor"] or "not reported"],
        ["ours", f"{versions}, XNNPACK {'active' if machine['xnnpack'] else 'NOT active'}"],
        ["model", setting.bundle.version],
        ["peers", setting.optional(lambda: setting.peers.versions) or "-"],
    ]
    yield Table("machine", ["measured with", "what"], rows)
