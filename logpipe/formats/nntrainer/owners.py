"""Who owns the interval between two neighbouring points, in time and in memory alike."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from logpipe.formats.nntrainer.points import START, Step
from logpipe.model.series import Kind

PHASES = {"F": "forward", "CG": "gradient", "CD": "derivative"}
UPDATE = "update"
BETWEEN = "between passes"
APPLICATION = "application"


class Owner(NamedTuple):
    kind: Kind
    name: str
    phase: str | None
    position: int | None = None


TRACING = Owner("overhead", "tracing", None)


class Owners:
    """The rules of one trace. `before` says that a point was written before its work."""

    def __init__(self, steps: Sequence[Step], heads: Collection[int], *, before: bool) -> None:
        self._steps = steps
        self._heads = heads
        self._before = before
        self._marks_updates = any(step.code == "AG" for step in steps)
        self._trained = {step.layer for step in steps if step.code == "CG"}
        self._derived = {step.layer for step in steps if step.code == "CD"}
        layers = dict.fromkeys(step.layer for step in steps if step.code == "F")
        self._positions = {layer: position for position, layer in enumerate(layers)}

    def of(self, opener: int, closer: int) -> Owner:
        rule = self._opener_works if self._before else self._closer_worked
        return rule(self._steps[opener], self._steps[closer], closer in self._heads)

    def _closer_worked(self, opener: Step, closer: Step, new_pass: bool) -> Owner:
        update = self._update_after(opener)
        if not closer.layer:
            if update:
                return _shared(BETWEEN, update, APPLICATION)
            return Owner("overhead", closer.message, APPLICATION)
        if closer.code == "AG":  # written before its update, and straight after the last point
            return _shared(UPDATE, update, TRACING.name) if update else TRACING
        if new_pass:
            return _shared(BETWEEN, update, BETWEEN, _work(closer))
        return _shared(UPDATE, update, _work(closer)) if update else self._layer(closer)

    def _opener_works(self, opener: Step, closer: Step, new_pass: bool) -> Owner:
        if not opener.layer:
            return Owner(
                "overhead", opener.message, None if opener.message == START else APPLICATION
            )
        if new_pass or not closer.layer:
            after = BETWEEN if new_pass else APPLICATION
            return _shared(BETWEEN, self._update_after(opener), _work(opener), after)
        return self._layer(opener)

    def _update_after(self, step: Step) -> str | None:
        """Name the update that follows this point. With no AG, it follows a layer's last step."""
        if self._marks_updates:
            follows = step.code == "AG"
        else:
            last = "CD" if step.layer in self._derived else "CG"
            follows = step.layer in self._trained and step.code == last
        return f"update of {step.layer}" if follows else None

    def _layer(self, step: Step) -> Owner:
        return Owner("layer", step.layer, PHASES[step.code], self._positions.get(step.layer))


def _work(step: Step) -> str:
    return f"{step.layer} {PHASES[step.code]}"


def _shared(phase: str, *parts: str | None) -> Owner:
    return Owner("shared", " + ".join(filter(None, parts)), phase)
