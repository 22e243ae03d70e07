"""Search every gated metric of every configuration for steps and drifts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from logpipe.analysis.builds import load_builds, order_note
from logpipe.analysis.configurations import (
    Configuration,
    MeasuredRun,
    configurations,
    load_runs,
    usable,
)
from logpipe.analysis.history.causes import group_by_cause, priority
from logpipe.analysis.history.grid import Grid, load_layers
from logpipe.analysis.history.result import Cause, History, Trend
from logpipe.analysis.history.trends import DELEGATE_LABELS, RunFacts, search_metrics
from logpipe.store.database import Database
from logpipe.store.selection import Where, condition, selected
from logpipe.text import counted, listed


def find_history(
    database: Database, where: Where | None = None, runs: Sequence[MeasuredRun] | None = None
) -> History:
    """Find the changes in the runs that match `where`. Pass them as `runs` if they are loaded."""
    selected(database, where)  # raises if nothing matches
    chosen = condition(where)
    builds = load_builds(database, chosen)
    order = {build.name: build.position for build in builds}
    runs = load_runs(database, chosen) if runs is None else runs
    facts = RunFacts(
        load_layers(database, chosen) if len(builds) > 1 else {},
        dict(database.execute(f"SELECT run, delegation FROM runs WHERE {chosen}")),
    )
    warnings = [*filter(None, [order_note(builds)]), *_left_out(runs)]
    placed = [run for run in usable(runs) if run.build is not None]
    trends: list[Trend] = []
    causes: list[Cause] = []
    for configuration in _continued(configurations(placed), order, warnings):
        grid = Grid(configuration.runs, order)
        own = list(search_metrics(configuration, grid, facts))
        trends += own
        causes += group_by_cause([each for trend in own for each in trend.changes], grid.builds)
    causes.sort(key=lambda cause: priority(cause, order))
    return History(tuple(order), tuple(trends), tuple(causes), tuple(warnings))


def _left_out(runs: Sequence[MeasuredRun]) -> Iterator[str]:
    for reason, names in (
        ("with no build label", [run.name for run in runs if run.build is None]),
        ("that failed", [run.name for run in runs if run.build and run.status == "failed"]),
    ):
        if names:
            yield f"Left out {counted(len(names), 'run')} {reason}: {listed(names, 2)}."


def _continued(
    found: Sequence[Configuration], order: Mapping[str, int], warnings: list[str]
) -> Iterator[Configuration]:
    """Join configurations that follow each other with another delegate. Warn of other breaks."""
    spans = {}
    by_model = defaultdict(list)
    for each in found:
        places = [order[run.build or ""] for run in each.runs]
        spans[each] = min(places), max(places)
        by_model[each.source, each.labels.get("model")].append(each)

    def follow(some: list[Configuration]) -> bool:
        some.sort(key=spans.__getitem__)
        return all(spans[old][1] < spans[new][0] for old, new in pairwise(some))

    breaks: dict[str, None] = {}
    for (source, model), relatives in by_model.items():
        alike = defaultdict(list)
        for each in relatives:
            rest = frozenset(item for item in each.labels.items() if item[0] not in DELEGATE_LABELS)
            alike[rest].append(each)
        for chain in alike.values():
            if follow(chain):
                yield Configuration(source, chain[-1].labels, [r for c in chain for r in c.runs])
            else:
                yield from chain
        if len(alike) > 1 and follow(relatives):
            keys = {key for key, _ in frozenset.union(*alike) - frozenset.intersection(*alike)}
            breaks[f"{model or source} ({', '.join(sorted(keys))})"] = None
    if breaks:
        warnings.append(
            "A label changed between builds, so the runs before and after it were not compared: "
            f"{listed(list(breaks), 3)}."
        )
