"""Student's t distribution. Two functions do not justify SciPy at run time; tests check them."""

import math
from functools import lru_cache
from statistics import NormalDist

_PRECISION = 1e-12
_TINY = 1e-300


def tail(t: float, df: float) -> float:
    """The probability of a value above `t`."""
    square = t * t
    if square == 0:
        return 0.5
    if math.isinf(square):
        return float(t < 0)
    both_tails = _incomplete_beta(df / 2, 0.5, df / (df + square), square / (df + square))
    return both_tails / 2 if t > 0 else 1 - both_tails / 2


@lru_cache(maxsize=1024)
def critical(alpha: float, df: float) -> float:
    """The value with probability `alpha` above it, for `alpha` under one half."""
    # The tail is convex and the normal quantile lies to the left, so Newton's steps only rise.
    t = -NormalDist().inv_cdf(alpha)
    log_peak = math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - math.log(df * math.pi) / 2
    for _ in range(200):
        density = math.exp(log_peak - (df + 1) / 2 * math.log1p(t * t / df))
        step = (tail(t, df) - alpha) / density
        t += step
        if step < 1e-8 * t:
            break
    return t


def _incomplete_beta(a: float, b: float, x: float, rest: float) -> float:
    """The regularised I_x(a, b), by Lentz's continued fraction. `rest` is 1 - x, unrounded."""
    if x == 0:
        return 0.0
    if x > (a + 1) / (a + b + 2) and rest < (b + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, rest, x)  # which converges faster there
    log_front = (
        a * math.log(x) + b * math.log(rest) + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    )
    fraction, upper, lower = 1.0, 1.0, 0.0
    for index in range(1, 10_000):
        m = index // 2
        numerator = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        term = numerator * x / ((a + index - 1) * (a + index))
        lower = 1 / (1 + term * lower or _TINY)
        upper = 1 + term / upper or _TINY
        fraction *= upper * lower
        if abs(upper * lower - 1) < _PRECISION:
            break
    return math.exp(log_front) / (a * fraction)
