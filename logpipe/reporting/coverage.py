"""Which builds ran on which devices."""

from dataclasses import dataclass

from logpipe.reporting.scope import Row
from logpipe.reporting.tables import Table

DEVICES = 200
AT_A_GLANCE = 12  # more devices than this scroll
BUILDS = 10


@dataclass(frozen=True)
class Coverage:
    builds: list[str | None]  # the latest, oldest first
    devices: dict[str | None, list[Row | None]]  # a cell per build; None where there is no run
    gaps: int  # devices that lack one of these builds
    all_devices: int
    all_builds: int
    sql: str


def coverage(table: Table) -> Coverage | None:
    """None if there is only one cell. Of many devices, those with gaps or damage come first."""
    if len(table.rows) < 2:
        return None
    in_order = sorted(table.rows, key=lambda row: row["position"] or 0)
    all_builds = list(dict.fromkeys(row["build"] for row in in_order))
    builds = all_builds[-BUILDS:]
    cells = {(row["device"], row["build"]): row for row in table.rows}
    devices = {
        row["device"]: [cells.get((row["device"], build)) for build in builds] for row in table.rows
    }
    # Runs without a label are shown, but they are no device or build that could be missing.
    lacking = {
        device
        for device in devices
        if device and any(build and (device, build) not in cells for build in builds)
    }

    def order(device: str | None) -> tuple[bool, bool]:
        damaged = any(cell and cell["partial"] + cell["failed"] for cell in devices[device])
        return device not in lacking, not damaged

    shown = sorted(devices, key=order)[:DEVICES] if len(devices) > AT_A_GLANCE else list(devices)
    return Coverage(
        builds=builds,
        devices={device: devices[device] for device in shown},
        gaps=len(lacking),
        all_devices=len(devices),
        all_builds=len(all_builds),
        sql=table.sql,
    )
