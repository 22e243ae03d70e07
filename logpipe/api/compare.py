"""`logpipe.compare`."""

from collections.abc import Collection, Mapping

from logpipe.analysis.compare import limits_file, sides
from logpipe.analysis.compare.gate import Rules, compare_sides
from logpipe.analysis.compare.limits_file import LimitsLike
from logpipe.analysis.compare.result import Comparison
from logpipe.analysis.compare.sides import SideLike
from logpipe.analysis.layers.groups import Grouping, GroupLike
from logpipe.api.verdict import finish
from logpipe.defaults import THRESHOLD_PCT, PathLike


def compare(
    base: SideLike,
    candidate: SideLike,
    *,
    db: PathLike | None = None,
    where: Mapping[str, str] | None = None,
    threshold_pct: float = THRESHOLD_PCT,
    limits: LimitsLike | None = None,
    ignore_labels: Collection[str] = (),
    require_all: bool = False,
    group: GroupLike = None,
    out: PathLike | None = None,
) -> Comparison:
    """Say whether `candidate` is worse than `base`, as `logpipe compare` does.

    A side is labels of stored runs (`"build=412"` or `{"build": "412"}`), or a path to logs.
    `limits` is a TOML file or a list of dicts, `group` is as for `--group`, and `out` is a folder
    for a page and its plots.
    A regression is a result; sides with nothing to compare raise `LogpipeError`.
    """
    ignore = {ignore_labels} if isinstance(ignore_labels, str) else set(ignore_labels)
    grouping = Grouping.parse(group)
    rules = Rules(threshold_pct, limits_file.read(limits), ignore, require_all, grouping)
    with sides.opened(base, candidate, db, where or {}) as both:
        comparison = compare_sides(*both, rules)
    return finish(comparison, out)
