"""`logpipe.check`."""

from collections.abc import Collection, Mapping

from logpipe.analysis.compare import limits_file
from logpipe.analysis.compare.gate import Rules
from logpipe.analysis.compare.limits_file import LimitsLike
from logpipe.analysis.compare.result import Comparison
from logpipe.analysis.compare.sides import SideLike
from logpipe.analysis.history import candidate
from logpipe.analysis.history.check import check_sides
from logpipe.api.verdict import finish
from logpipe.defaults import THRESHOLD_PCT, PathLike


def check(
    side: SideLike | None = None,
    *,
    db: PathLike | None = None,
    where: Mapping[str, str] | None = None,
    threshold_pct: float = THRESHOLD_PCT,
    limits: LimitsLike | None = None,
    ignore_labels: Collection[str] = (),
    out: PathLike | None = None,
) -> Comparison:
    """Judge the newest build, or `side`, against the builds before it, as `logpipe check` does.

    The arguments and the result are those of `compare`. Budgets in `limits` need no baseline.
    """
    ignore = {ignore_labels} if isinstance(ignore_labels, str) else set(ignore_labels)
    rules = Rules(threshold_pct, limits_file.read(limits), ignore)
    with candidate.opened(side, db, where or {}) as sides:
        comparison = check_sides(sides, rules)
    return finish(comparison, out)
