"""A profile's events as a run: one latency per inference, and each node's own time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from logpipe.formats import limits
from logpipe.formats.api import Claim, File, ParseContext
from logpipe.formats.onnxruntime.events import Event, read_events
from logpipe.formats.onnxruntime.nodes import Call, Node, Span, add_nodes, part_by_inference
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Series
from logpipe.text import storable

SOURCE = "onnxruntime"
MARKERS = ('"model_loading_', '"session_initialization"', '"model_run"', '_kernel_time"')

_KERNEL = "_kernel_time"
_START_UP = ("model_loading_uri", "model_loading_array", "session_initialization")
_NO_FIGURE = ("_fence_before", "_fence_after", "Executor::Execute")
_MOST_EVENTS = 1_000_000  # the profiler records no more
_MOST_MICROSECONDS = 1 << 53


def claim_empty(files: Sequence[File]) -> Iterator[Claim]:
    """A profile with nothing in it can be known only by its default name."""
    for file in files:
        if file.name.startswith("onnxruntime_profile") and not file.head.strip(b"[] \r\n"):
            yield Claim([file])


def read_empty(context: ParseContext) -> None:
    message = (
        "the profile is empty. ONNX Runtime writes it only when profiling ends, "
        "so this process probably crashed or was killed."
    )
    context.new_run(SOURCE).cut_short(message, code=Code.EMPTY_TRACE)


def read(context: ParseContext) -> None:
    profile = _Profile()
    for event in read_events(context.files[0]):
        profile.take(event)
        if event.ends_array:
            profile.finish(context, closed=True)
            profile = _Profile()
    profile.finish(context, closed=False)


class _Profile:
    """The events of one array. Times are microseconds until they become series."""

    def __init__(self) -> None:
        self._start_up: dict[str, Span] = {}
        self._inferences: set[Span] = set()
        self._calls: list[Call] = []
        self._nodes: dict[tuple[str, str | None], Node] = {}
        self._ignored: Counter[str] = Counter()
        self._bad_lines: list[int] = []
        self._events = self._first_line = self._last_line = 0
        self._last_is_bad = False
        self._begin, self._end, self._latest_start = float("inf"), 0.0, 0.0
        self._sorted_by_start = True

    def take(self, event: Event) -> None:
        self._events += 1
        self._first_line, self._last_line = self._first_line or event.line, event.line
        fields = event.fields or {}
        category, name, span = fields.get("cat"), fields.get("name"), _span(fields)
        self._last_is_bad = event.fields is None
        if event.fields and category not in ("Session", "Node", None):
            self._ignored[_text(str(category)) or ""] += 1
            return
        if not (span and category and isinstance(name, str)):
            if fields.get("ph", "X") == "X":  # trace viewers add events of other kinds
                self._bad_lines.append(event.line)
            return
        self._begin, self._end = min(self._begin, span.start), max(self._end, span.end)
        self._sorted_by_start &= span.start >= self._latest_start
        self._latest_start = span.start
        if category == "Node" and name.endswith(_KERNEL):
            self._calls.append(Call(span, self._node(name.removesuffix(_KERNEL), fields)))
        elif category == "Session" and name == "model_run":
            self._inferences.add(span)
        elif category == "Session" and name in _START_UP:
            self._start_up[name] = span
        elif not name.endswith(_NO_FIGURE):
            self._ignored[f"other {category}"] += 1

    def _node(self, name: str, fields: dict[str, Any]) -> Node:
        args = fields.get("args")
        args = args if isinstance(args, dict) else {}
        key = storable(name), _text(args.get("op_name"))
        if key not in self._nodes:
            self._nodes[key] = Node(*key, _text(args.get("provider")))
            limits.NAMES.check(len(self._nodes))
        self._nodes[key].take_sizes(args)
        return self._nodes[key]

    def finish(self, context: ParseContext, *, closed: bool) -> None:
        if not (self._start_up or self._inferences or self._calls):
            return
        run = context.new_run(SOURCE, self._first_line)
        run.duration_ms = (self._end - self._begin) / 1000
        inferences = sorted(self._inferences)
        self._add_latency(run, inferences)
        if not closed and self._sorted_by_start:
            # Here an inference is listed before its nodes, which the cut may have taken.
            inferences = [each for each in inferences if each.end <= self._latest_start]
        cut = not closed or self._events >= _MOST_EVENTS
        inside, outside = part_by_inference(self._calls, inferences, cut=cut)
        add_nodes(run, inside, len(inferences))
        self._note_damage(run, len(outside), closed)

    def _add_latency(self, run: Run, inferences: list[Span]) -> None:
        for name, span in self._start_up.items():
            series = run.add(Series("overhead", name, "time", "ms", additive=True))
            series.add(span.duration / 1000, span.end / 1000)
        if "session_initialization" in self._start_up:
            init = sum(span.duration for span in self._start_up.values())
            run.add(Series("path", "inference", "init", "ms").once(init / 1000))
        for metric, spans in (("first", inferences[:1]), ("latency", inferences[1:])):
            if spans:
                series = run.add(Series("path", "inference", metric, "ms"))
                for span in spans:
                    series.add(span.duration / 1000, span.end / 1000)

    def _note_damage(self, run: Run, calls_outside: int, closed: bool) -> None:
        if not closed:
            if self._last_is_bad:
                self._bad_lines.pop()
            message = (
                "the profile lacks its end, as after a crash or a full disk. "
                "Only the inferences that finished before the cut were stored."
            )
            run.cut_short(message, line=self._last_line)
        elif self._events >= _MOST_EVENTS:
            message = (
                f"ONNX Runtime stopped recording at {_MOST_EVENTS:,} events, so later "
                "inferences are missing. Profile fewer of them."
            )
            run.cut_short(message, code=Code.LOST_AT_SOURCE)
        elif calls_outside:
            message = "node events that lie in no finished inference were left out."
            run.cut_short(message, code=Code.LOST_AT_SOURCE)
            run.problems[-1].count = calls_outside
        if self._bad_lines:
            message = "an event cannot be read, and was left out."
            run.note(Code.BAD_LINES, message, line=self._bad_lines[0], count=len(self._bad_lines))
        for category, count in self._ignored.items():
            run.note(Code.IGNORED, f"{category} events are not added to node times.", count=count)


def _span(fields: dict[str, Any]) -> Span | None:
    start, duration, thread = fields.get("ts", ""), fields.get("dur", ""), fields.get("tid", 0)
    for number in (start, duration):
        if type(number) not in (int, float) or not 0 <= number < _MOST_MICROSECONDS:
            return None
    return Span(start, start + duration, thread if type(thread) is int else 0)


def _text(value: object) -> str | None:
    return storable(value) if isinstance(value, str) and value else None
