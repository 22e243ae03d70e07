"""The data behind the page's table of runs, with each run's view packed for the page's scripts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from logpipe import text
from logpipe.analysis.overview.overview import Overview
from logpipe.analysis.overview.workloads import Workload
from logpipe.model.metrics import metric_named
from logpipe.rendering import labels, page
from logpipe.rendering.blocks import Block
from logpipe.reporting.wording import Name

# Views that are packed together compress well, but opening one unpacks them all.
BUNDLE_CHARACTERS = 1_500_000
EMBEDDED_CHARACTERS = 6_000_000  # of packed bundles; those that do not fit go in files of their own
_COLUMNS = ("run", "device", "build", "status", "latency", "rate", "memory", "findings")


@dataclass(frozen=True)
class RunList:
    data: dict[str, Any]  # for run-data.js
    scripts: dict[str, str]  # the files beside the page


def run_list(
    overview: Overview, names: Mapping[Workload, Name], views: Iterable[tuple[str, Sequence[Block]]]
) -> RunList:
    """Pack the views. Those that come first are the ones that a page mailed alone still has."""
    bundles: list[dict[str, str]] = []
    scripts: dict[str, str] = {}
    bundle_of: dict[str, int] = {}
    room = EMBEDDED_CHARACTERS
    for bundle in _bundled(views):
        bundle_of |= dict.fromkeys(bundle, len(bundles))
        packed = page.packed(bundle)
        if (room := room - len(packed)) >= 0:
            bundles.append({"packed": packed})
        else:  # named after its content, so that no page can show another report's runs
            path = f"runs/{len(bundles):04}{labels.digest(packed)}.js"
            scripts[path] = f'document.currentScript.dataset.bundle = "{packed}";\n'
            bundles.append({"path": path})
    rows = _rows(overview, names, bundle_of)
    filled = {key for row in rows for key, cell in row["cells"].items() if cell} | {"status"}
    columns = [key for key in _COLUMNS if key in filled]
    data = {"count": len(rows), "columns": columns, "rows": page.packed(rows), "bundles": bundles}
    return RunList(data, scripts)


def _bundled(views: Iterable[tuple[str, Sequence[Block]]]) -> Iterable[dict[str, str]]:
    bundle: dict[str, str] = {}
    size = 0
    for run, blocks in views:
        bundle[run] = page.fragment(blocks)
        size += len(bundle[run])
        if size > BUNDLE_CHARACTERS:
            yield bundle
            bundle, size = {}, 0
    if bundle:
        yield bundle


def _rows(
    overview: Overview, names: Mapping[Workload, Name], bundle_of: Mapping[str, int]
) -> list[dict[str, Any]]:
    """List the newest build first. A cell is text, or a pair of what it sorts by and its text."""
    findings = Counter(finding.run for finding in overview.findings.rows)
    positions: dict[str | None, int] = {build.name: build.position for build in overview.builds}
    runs = [(run, workload) for workload in overview.workloads for run in workload.runs]
    runs.sort(key=lambda each: (-positions.get(each[0].build, 0), text.natural_key(each[0].name)))
    rows = []
    for run, workload in runs:
        cells: dict[str, object] = {
            "run": text.for_terminal(run.name),
            "about": text.for_terminal(str(names[workload])),
            "device": text.for_terminal(run.device or ""),
            "build": run.build and (positions[run.build], text.for_terminal(run.build)),
            "findings": (count, str(count)) if (count := findings[run.name]) else None,
        }
        for column, key in workload.metrics.items():
            if key in run.values and run.status != "failed":
                value = run.values[key]
                cells[column] = (
                    float(f"{value:.6g}"),
                    text.quantity(value, metric_named(key.metric).unit),
                )
        row = {"run": run.name, "source": run.source, "status": run.status, "labels": run.labels}
        rows.append(row | {"cells": cells, "bundle": bundle_of[run.name]})
    return rows
