"""`compare`: select, pair, measure, judge, explain."""

import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from logpipe.analysis.compare import caveats, checks, evidence, layers, limits_file, pairing, sides
from logpipe.analysis.compare.limits_file import Limit, Thresholds
from logpipe.analysis.compare.metrics import measure
from logpipe.analysis.compare.result import Comparison, worst
from logpipe.analysis.compare.sides import Side, SideLike
from logpipe.analysis.compare.verdicts import judge
from logpipe.defaults import THRESHOLD_PCT, PathLike
from logpipe.errors import LogpipeError, UsageError
from logpipe.text import listed


def compare(
    base: SideLike,
    candidate: SideLike,
    *,
    db: PathLike | None = None,
    where: Mapping[str, str] | None = None,
    threshold_pct: float = THRESHOLD_PCT,
    limits: PathLike | None = None,
    ignore_labels: Collection[str] = (),
    out: PathLike | None = None,
) -> Comparison:
    """Say whether `candidate` is worse than `base`, as `logpipe compare` does.

    A side is labels of stored runs (`"build=412"` or `{"build": "412"}`), or a path to logs.
    `limits` is a TOML file, and `out` a folder for a page and its plots. A regression is a
    result; sides with nothing to compare raise `LogpipeError`.
    """
    if not 0 <= threshold_pct < math.inf:
        raise UsageError("--threshold takes a percentage from 0 up, such as 5.")
    ignore = {ignore_labels} if isinstance(ignore_labels, str) else set(ignore_labels)
    stated = limits_file.read(limits) if limits is not None else []
    with sides.opened(base, candidate, db, where or {}) as both:
        _check_labels(both, stated, ignore)
        comparison = _compare(*both, Thresholds(threshold_pct, stated), ignore)
    if out is None:
        return comparison
    from logpipe.reporting.comparison import page  # brings the template engine

    return page.write(comparison, Path(out))


def _check_labels(both: Sequence[Side], limits: Sequence[Limit], ignore: set[str]) -> None:
    known = evidence.label_keys(both) if limits or ignore else set()
    limits_file.check_labels(limits, known)
    if unknown := sorted(ignore - known):
        keys = f"The labels are {', '.join(sorted(known))}." if known else "No run has any."
        raise LogpipeError(f"--ignore-label: there is no label {unknown[0]}. {keys}")


def _compare(base: Side, candidate: Side, thresholds: Thresholds, ignore: set[str]) -> Comparison:
    groups = pairing.pair(*evidence.load(base, candidate), ignore)
    figures = {group: measure(group) for group in groups}
    metrics = judge([each for measured in figures.values() for each in measured], thresholds)
    found = [check for item in figures.items() for check in checks.breakages(*item)]
    warnings = [*caveats.warnings(figures, ignore), *(base.problems or ())]
    warnings += candidate.problems or ()
    if copies := [side.prefix + path for side in (base, candidate) for path in side.copies]:
        some = listed(copies, 2, "; ")
        warnings.append(f"Copies of other logs, so not counted as repeats: {some}.")
    if not metrics and worst(check.verdict for check in found) != "regression":
        problem = f"{base.name} and {candidate.name} have no figure in common to compare."
        raise LogpipeError("\n  ".join([problem, *warnings[:10]]))

    warnings += [f"{limit} matches no compared metric." for limit in thresholds.unused()]
    for limit in thresholds.limits:
        if limit.max is not None or limit.min is not None:
            found += checks.budgets(limit, groups, warnings)
    return Comparison(
        verdict=worst([row.verdict for row in metrics] + [check.verdict for check in found]),
        baseline=base.name,
        candidate=candidate.name,
        coverage=caveats.coverage(figures),
        metrics=tuple(metrics),
        checks=tuple(found),
        layers=tuple(layers.explain(figures)),
        warnings=tuple(warnings),
    )
