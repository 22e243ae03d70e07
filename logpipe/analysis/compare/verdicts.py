"""From measured figures to rows with verdicts, for the fleet and for each device."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from logpipe.analysis.compare import inference
from logpipe.analysis.compare.inference import Estimate
from logpipe.analysis.compare.limits_file import Thresholds
from logpipe.analysis.compare.measured import Measured
from logpipe.analysis.compare.pairing import DeviceRuns
from logpipe.analysis.compare.result import MetricChange, Verdict
from logpipe.analysis.titles import UNNAMED_DEVICE

# Gives the estimate for all devices and then that of each, or None to go by the runs' own spread.
Estimator = Callable[[Measured], Sequence[Estimate] | None]


@dataclass(slots=True)
class _Test:
    measured: Measured
    cells: Sequence[DeviceRuns]
    alone: bool
    estimate: Estimate
    threshold: float
    bound: float  # the threshold, as a difference of scores
    verdict: Verdict
    stands_apart: bool = False


def judge(
    figures: Sequence[Measured], thresholds: Thresholds, estimator: Estimator | None = None
) -> list[MetricChange]:
    tests = [test for each in figures if each.pairs for test in _tests(each, thresholds, estimator)]
    # A tail is here only because it stood out in every run, so tails are a family of their own.
    tails = [test for test in tests if not test.alone and test.measured.key.metric == "latency_p99"]
    _correct(tails, inference.ALPHA)
    rest = [t for t in tests if not t.alone and t.measured.key.metric != "latency_p99"]
    family = _correct(rest, inference.ALPHA)
    _correct([test for test in tests if test.alone], inference.DEVICE_ALPHA)
    return [_row(test, family) for test in tests]


def _tests(
    measured: Measured, thresholds: Thresholds, estimator: Estimator | None
) -> Iterator[_Test]:
    def test(cells: Sequence[DeviceRuns], estimate: Estimate, *, alone: bool) -> _Test:
        threshold = thresholds(measured.key, cells)
        bound = measured.metric.difference(threshold)
        return _Test(measured, cells, alone, estimate, threshold, bound, estimate.verdict(bound))

    cells, pairs = list(measured.pairs), list(measured.pairs.values())
    # Repeats that disagree show that the figure is not exact after all.
    exact = measured.metric.exact and not any(pair.squares for pair in pairs)
    given = estimator(measured) if estimator and not exact else None
    yield test(cells, given[0] if given else inference.together(pairs, exact=exact), alone=False)
    if len(cells) > 1:
        far = inference.far_above([pair.difference for pair in pairs])
        alone = given[1:] if given else inference.each_alone(pairs, exact=exact)
        for cell, estimate in zip(cells, alone, strict=True):
            own = test([cell], estimate, alone=True)
            own.stands_apart = estimate.error is None and estimate.difference > max(far, own.bound)
            own.stands_apart |= estimate.spike and estimate.difference > own.bound
            yield own


def _correct(tests: Sequence[_Test], alpha: float) -> int:
    """Apply Holm's correction, and return the size of its family.

    A row that passes is far from raising a false alarm. Counting such rows would only make a
    real regression harder to see with each steady metric that is logged beside it.
    """
    family = [test for test in tests if test.estimate.error and test.verdict != "pass"]
    if any(test.verdict == "regression" for test in family):
        rejected = inference.holm([test.estimate.p_value(test.bound) for test in family], alpha)
        for test, stands in zip(family, rejected, strict=True):
            if not stands:
                test.verdict = "inconclusive"
    return max(len(family), 1)


def _row(test: _Test, family: int) -> MetricChange:
    measured, estimate, metric = test.measured, test.estimate, test.measured.metric
    pairs = [measured.pairs[cell] for cell in test.cells]
    interval = estimate.interval()
    verdict: Verdict | None = test.verdict
    more_runs = None
    if verdict == "inconclusive":
        if test.alone and not test.stands_apart:
            verdict = None
        elif estimate.method != "nights":  # repeats do not reduce the noise of a night
            runs = round(fmean([sample.n for pair in pairs for sample in pair]))
            more_runs = inference.more_runs(estimate, test.bound, runs, family)
    on_one_device = len({cell.device for cell in test.cells}) == 1
    return MetricChange(
        source=measured.group.source,
        labels=measured.group.labels,
        device=(test.cells[0].device or UNNAMED_DEVICE) if test.alone else None,
        metric=measured.key.metric,
        name=measured.key.name,
        unit=metric.unit,
        baseline=metric.value(fmean([pair.baseline.mean for pair in pairs])),
        candidate=metric.value(fmean([pair.candidate.mean for pair in pairs])),
        change=metric.change(estimate.difference),
        low=metric.change(interval[0]) if interval else None,
        high=metric.change(interval[1]) if interval else None,
        threshold=test.threshold,
        verdict=verdict,
        method=estimate.method,
        more_runs=more_runs,
        only_device=(test.cells[0].device or None) if on_one_device else None,
    )
