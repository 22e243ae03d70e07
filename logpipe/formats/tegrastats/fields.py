"""The fields of one line. They come and go between boards, so each is found by its own form."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from logpipe.model.series import Kind, Unit

_RAM = re.compile(r"RAM (\d{1,9})/\d+MB")
_CORES = re.compile(r"CPU \[([^\]]*)\](?:@(\d{1,9}))?")
_CORE = re.compile(r"(\d{1,3})%(?:@(\d{1,9}))?")
_ENGINE = re.compile(r"\b(GR3D2?|EMC)(?:_FREQ)? (?:(\d{1,3})%)?(?:@\[?(\d{1,9}))?")
_TEMPERATURE = re.compile(r"(?<!\S)([\w-]+)@(-?\d{1,4}(?:\.\d+)?)C")
_RAIL = re.compile(r"(?<!\S)([A-Z]\w+) (\d{1,7})(?:mW(?:/\d+mW)*|/\d+)(?!\S)")

_ENGINES: dict[str, tuple[Kind, str]] = {
    "GR3D": ("gpu", "gpu"),
    "GR3D2": ("gpu", "gpu2"),
    "EMC": ("bus", "emc"),
}
_OFF = -256  # what a sensor reads while it is switched off
_TOTALS = ("VDD_IN", "POM_5V_IN", "VIN")
# The boards that have no rail for the total, AGX Orin and AGX Xavier, and the rails that make it.
_SUMS = (
    ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"),
    ("GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"),
)


class Sensor(NamedTuple):
    kind: Kind
    name: str
    metric: str
    unit: Unit


BOARD_POWER = Sensor("sensor", "board", "power", "W")
RAM = Sensor("memory", "system", "size", "bytes")


def readings(line: str) -> Iterator[tuple[Sensor, float]]:
    """Yield each value of a line that starts at its field RAM."""
    if ram := _RAM.match(line):
        yield RAM, int(ram[1]) << 20
    if cores := _CORES.search(line):
        for number, text in enumerate(cores[1].split(",")):
            if core := _CORE.fullmatch(text):  # else it is off
                yield Sensor("cpu", str(number), "utilization", "share"), int(core[1]) / 100
                if clock := core[2] or cores[2]:
                    yield Sensor("sensor", f"cpu{number}", "clock", "MHz"), int(clock)
    for engine, load, clock in _ENGINE.findall(line):
        kind, name = _ENGINES[engine]
        # Without root, the memory controller reads 0% with no clock, whatever it does.
        if load and (clock or kind == "gpu" or int(load)):
            yield Sensor(kind, name, "utilization", "share"), int(load) / 100
        if clock:
            yield Sensor("sensor", name, "clock", "MHz"), int(clock)
    for name, degrees in _TEMPERATURE.findall(line):
        if name != "PMIC" and float(degrees) != _OFF:  # PMIC is a constant
            yield Sensor("sensor", name.lower(), "temperature", "°C"), float(degrees)
    rails = {name: int(milliwatts) / 1000 for name, milliwatts in _RAIL.findall(line)}
    rails.pop("NC", None)  # not connected
    yield from ((Sensor("sensor", name, "power", "W"), watts) for name, watts in rails.items())
    for parts in (*((total,) for total in _TOTALS), *_SUMS):
        if rails.keys() >= set(parts):
            yield BOARD_POWER, sum(rails[part] for part in parts)
            break
