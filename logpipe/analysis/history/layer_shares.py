"""What the layers say about a change.

A busy or hot device slows all layers alike, and leaves their shares of the time as they were.
A change in the code usually moves one layer's share, and so shows its build very precisely.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from logpipe.analysis.history.level_model import Floats, Indexes

JUMP_Z = 5.0
LEAST_JUMP = 0.008  # of the time of all layers
DRIFT_R2 = 0.8
EXPLAINS = 0.5  # the part of a change that a layer must account for


class LayerShift(NamedTuple):
    layer: int
    before: float
    delta: float


class ShareChanges(NamedTuple):
    jumps: Indexes  # the builds at which some layer's share jumps, and stays
    drifting: bool = False  # whether, apart from those, some layer's share moves steadily


def find_share_changes(builds: Indexes, layers: Floats, *, repeated: bool) -> ShareChanges:
    """Look for jumps and drifts in the layers' shares of the time.

    `layers` is builds by layers, in ms. `repeated` says that each build is a median of repeats.
    """
    totals = layers.sum(axis=1)
    builds, shares = builds[totals > 0], layers[totals > 0] / totals[totals > 0, None]
    if len(builds) < 4:
        return ShareChanges(builds[:0])
    shares = shares[:, np.ptp(shares, axis=0) > LEAST_JUMP]
    moves = np.diff(shares, axis=0)
    noise = np.sort(np.abs(moves), axis=0)[len(moves) * 3 // 5] / 1.19  # 1 for normal noise of 1
    padded = np.concatenate([shares[[0, 0] if repeated else [2, 1]], shares, shares[[-1, -1]]])
    windows = np.sort(sliding_window_view(padded, 3, axis=0))
    # A stall in one layer moves its share too. So without repeats, all of three builds must agree.
    low, high = (windows[..., 1],) * 2 if repeated else (windows[..., 0], windows[..., 2])
    lasting = np.where(moves > 0, low[3:] - high[:-3], low[:-3] - high[3:])
    size = np.minimum(np.abs(moves), lasting)
    jumped = (size > np.maximum(JUMP_Z * noise, LEAST_JUMP)) & (size > lasting / 2)
    at_jump = jumped.any(axis=1)
    return ShareChanges(builds[1:][at_jump], _drifting(np.cumsum(moves[~at_jump], axis=0)))


def _drifting(shares: Floats) -> bool:
    if len(shares) < 6:
        return False
    ramp = np.linspace(-0.5, 0.5, len(shares))
    moved = ramp @ shares / (ramp @ ramp)
    straight = moved**2 * ramp.var() > DRIFT_R2 * shares.var(axis=0)
    return bool((straight & (np.abs(moved) > 2 * LEAST_JUMP)).any())


def explaining_layer(before: Floats, deltas: Floats, total: float) -> LayerShift | None:
    """Pick the layer that accounts for most of `total` ms, unless all layers moved alike."""
    layer = int((deltas * np.sign(total)).argmax())
    if not total or deltas[layer] / total < EXPLAINS:
        return None
    others, others_delta = before.sum() - before[layer], deltas.sum() - deltas[layer]
    alike = others_delta * before[layer] / deltas[layer] > others * 2 / 3
    if alike and others > before.sum() / 10:
        return None
    return LayerShift(layer, max(float(before[layer]), 0.0), float(deltas[layer]))
