"""One configuration on each device."""

from statistics import median

from logpipe.analysis.overview.workloads import Workload
from logpipe.model.metrics import MetricKey, metric_named
from logpipe.rendering import theme
from logpipe.rendering.blocks import Plot
from logpipe.reporting.charts.shapes import ranking, unit_for
from logpipe.reporting.wording import Name
from logpipe.text import quantity

_MOST_DEVICES = 30


def by_device(workload: Workload, key: MetricKey, name: Name) -> Plot:
    metric = metric_named(key.metric)
    found = workload.by_device(key)
    devices = sorted(found, key=lambda d: median(found[d]), reverse=not metric.higher_is_better)
    shown = devices[:_MOST_DEVICES]
    points = [(row, device, value) for row, device in enumerate(shown) for value in found[device]]
    unit = unit_for(metric.unit, max(value for *_, value in points))
    dots = {
        "mode": "markers",
        "x": unit.of(value for *_, value in points),
        "y": [row for row, *_ in points],
        "marker": {"color": theme.BLUE, "size": 8, "opacity": 0.75},
        "cliponaxis": False,
        "hovertext": [theme.hover(each, quantity(value, metric.unit)) for _, each, value in points],
        "hoverinfo": "text",
    }
    figure = ranking(
        [device or "no device" for device in shown],
        [dots],
        xaxis=theme.axis(unit.title(metric.title)),
        yaxis={"showgrid": True, "tickvals": list(range(len(shown)))},
    )
    note = "A dot is a run of the device's last build."
    if len(shown) < len(devices):
        note += f" The {len(shown)} worst of {len(devices):,} devices."
    return Plot(f"devices-{name.file}", f"{name}: {metric.title} by device", figure, note=note)
