"""A serial log of TFLite Micro as runs. Ticks stay ticks, because no log says how long one is."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from logpipe.formats import limits
from logpipe.formats.api import ParseContext
from logpipe.formats.common.learnt_prefixes import Landmarks
from logpipe.formats.common.lines import Line, read_lines
from logpipe.formats.common.prefixes import Stream
from logpipe.formats.common.spreadsheet import key
from logpipe.formats.tflite_micro.passes import Pass, TickEvent, TickPasses, find_passes
from logpipe.model.problems import Code
from logpipe.model.runs import Run
from logpipe.model.series import Kind, Series

Form = Literal["log", "csv", "by tag"]  # from the most detailed

_LANDMARKS = Landmarks(
    r' took \d+ ticks|\[RecordingMicroAllocator\]|"Event","Tag"|"Unique Tag"',
    lead=r"[\w:.-]+(?: [a-z]+)?$",  # the tag, which may be two words
    others=r" ticks \(|Tag.{1,3}Ticks|Total ticks across",
)
_TICKS = r"(-?\d{1,15})"
_LOG_ROW = re.compile(rf"(\S.{{0,200}}?) took {_TICKS} ticks \(-?\d+ ms\)\.?", re.ASCII)
_TAG_ROW = re.compile(rf"([^,;]{{1,200}})[,;] ?{_TICKS}[,;]*", re.ASCII)
_ARENA = re.compile(r"\] Arena allocation (total|head|tail) (\d{1,12}) bytes", re.ASCII)
_DAMAGED = re.compile(r" ticks \(|^[A-Z0-9_]+ took\b|\] Arena allocation")
_CELL_END = re.compile("[,;\t]")
_NEVER_ENDED = 2**32 - 1


@dataclass
class _Boot:
    """What a device printed from one start to the next."""

    line: int = 0
    events: dict[Form, list[TickEvent]] = field(default_factory=lambda: defaultdict(list))
    other_lines: set[int] = field(default_factory=set)
    restarts: set[int] = field(default_factory=set)  # lines at which a table's rows begin again
    arena: dict[str, int] = field(default_factory=dict)
    bad_lines: list[int] = field(default_factory=list)
    cut_at: int | None = None
    _columns: list[str] = field(default_factory=list)  # of the table being read

    def take(self, line: Line) -> None:
        text = line.text.strip().replace('"', "")
        if row := _LOG_ROW.fullmatch(text):
            self._add("log", line, row[1], row[2])
        elif arena := _ARENA.search(text):
            self.line, self.arena[arena[1]] = self.line or line.number, int(arena[2])
        elif not (self._take_header(line, text) or self._take_row(line, text)):
            self.other_lines.add(line.number)
            if _DAMAGED.search(text) and line.whole:
                self.bad_lines.append(line.number)
            elif not line.whole and (_DAMAGED.search(text) or text.isupper()):
                self.cut_at = line.number

    def _take_header(self, line: Line, text: str) -> bool:
        columns = [key(cell) for cell in _CELL_END.split(text[:200])] if "Tag" in text else []
        if not ({"tag", "ticks"} <= set(columns) or "uniquetag" in columns):
            return False
        self._columns = columns
        self.restarts.add(line.number)
        return True

    def _take_row(self, line: Line, text: str) -> bool:
        form: Form
        if "uniquetag" in self._columns and (row := _TAG_ROW.fullmatch(text)):
            form, tag, ticks = "by tag", row[1], row[2]
        elif "ticks" in self._columns:
            cells = dict(zip(self._columns, map(str.strip, _CELL_END.split(text)), strict=False))
            form, tag, ticks = "csv", cells.get("tag", ""), cells.get("ticks", "")
            if not (tag and re.fullmatch(_TICKS, ticks, re.ASCII)):
                if cells.get("event", "").isdecimal() and tag:
                    self.bad_lines.append(line.number)
                return False
            if cells.get("event") == "0":
                self.restarts.add(line.number)
        else:
            return False
        if tag == "total number of ticks":
            self._columns = []
        elif line.whole:
            self._add(form, line, tag, ticks)
        else:  # nothing closes the number, so it may be cut
            self.cut_at = line.number
        return True

    def _add(self, form: Form, line: Line, tag: str, ticks: str) -> None:
        self.line = self.line or line.number
        ended = 0 <= int(ticks) != _NEVER_ENDED
        self.events[form].append(TickEvent(line.number, tag, int(ticks) if ended else None))

    def passes(self) -> tuple[Form, TickPasses]:
        """Split the events of the most detailed form. A benchmark may print each in several."""
        forms: tuple[Form, ...] = ("log", "csv", "by tag")
        form: Form = next((each for each in forms if self.events[each]), "log")
        events = self.events[form]
        spacing = min((b.line - a.line for a, b in pairwise(events)), default=1) or 1
        stretches: list[list[TickEvent]] = []
        paragraphs: list[list[TickEvent]] = []
        for before, event in zip([None, *events], events, strict=False):
            between = range(before.line + 1, event.line) if before else range(0)
            others = sum(line in self.other_lines for line in between)
            restarts = not before or not self.restarts.isdisjoint((*between, event.line))
            if restarts or len(between) >= spacing * (others + 1):
                paragraphs.append([])
            if restarts or len(between) >= spacing:
                stretches.append([])
            stretches[-1].append(event)
            paragraphs[-1].append(event)
        return form, find_passes(stretches, paragraphs)


def read(context: ParseContext) -> None:
    streams: dict[Stream, list[_Boot]] = defaultdict(lambda: [_Boot()])
    for line in read_lines(context.files[0], _LANDMARKS):
        boots = streams[line.stream]
        if "total" in boots[-1].arena and "Arena allocation total" in line.text:
            boots.append(_Boot())
        boots[-1].take(line)
    for boot in (each for boots in streams.values() for each in boots):
        form, found = boot.passes()
        # Other programs print ticks too, so a run needs an operator or the allocator's lines.
        for index, passes in enumerate(found.by_model.values() or [[]] * bool(boot.arena)):
            run = context.new_run("tflite-micro", passes[0][0].line if index else boot.line)
            if passes:
                run.labels["profiled"] = "true"
                _add_layers(run, passes, form)
            if len(found.by_model) > 1:
                run.labels["graph"] = str(index + 1)
            if not index:
                _add_arenas(run, boot.arena)
                _add_own_events(run, found.own_events)
                _note_damage(run, boot, found)


def _add_layers(run: Run, passes: list[Pass], form: Form) -> None:
    limits.NAMES.check(len(passes[0]))
    kind: Kind = "layer"
    if form == "by tag":  # the sums grow with each call, so only the first table is one pass
        kind, passes = "shared", passes[:1]
        message = "only the sums by tag are there, so each type stands for its layers."
        run.note(Code.ASSUMED, message, line=passes[0][0].line)
    measured = any(event.ticks for events in passes for event in events)
    if not measured:
        message = "every event took 0 ticks, so this port has no timer. Implement micro_time."
        run.note(Code.NOT_MEASURED, message, line=passes[0][0].line)
    for position, events in enumerate(zip(*passes, strict=True)):
        tag = events[0].tag
        series = run.add(Series(kind, f"all {tag}", "ticks", "cycles", op_type=tag))
        if kind == "layer":
            series.name, series.position = f"node {position}", position
        for event in events if measured else ():
            if event.ticks is None:
                run.note(Code.BAD_VALUES, "events that never ended were left out.", line=event.line)
            else:
                series.add(event.ticks)
    ended = [events for events in passes if all(event.ticks is not None for event in events)]
    if measured and ended:
        total = run.add(Series("path", "inference", "ticks", "cycles", note="sum of the layers"))
        for each in ended:
            total.add(sum(event.ticks or 0 for event in each))


def _add_own_events(run: Run, events: list[TickEvent]) -> None:
    series: dict[str, Series] = {}
    for line, tag, ticks in events:
        if tag not in series:
            series[tag] = run.add(Series("overhead", tag, "ticks", "cycles"))
            message = f"{tag} was taken for the application's own event, and is not ranked."
            run.note(Code.ASSUMED, message, line=line)
        if ticks:
            series[tag].add(ticks)


def _add_arenas(run: Run, sizes: dict[str, int]) -> None:
    """Add the head, which holds activations, and the tail, which holds what persists."""
    if "total" in sizes and ("head" in sizes or "tail" in sizes):
        head = sizes.get("head", sizes["total"] - sizes.get("tail", 0))
        arenas = {"normal": head, "persistent": sizes["total"] - head}
    else:
        names = {"total": "normal", "head": "normal", "tail": "persistent"}
        arenas = {names[part]: size for part, size in sizes.items()}
    for number, (name, size) in enumerate(arenas.items(), 1):
        run.add(Series("arena", name, "size", "bytes", instance=number).once(size))


def _note_damage(run: Run, boot: _Boot, found: TickPasses) -> None:
    if found.inferred:
        run.note(Code.ASSUMED, "nothing separates the passes, so they were found by repetition.")
    for fragment in found.fragments:
        message = "passes that lack or add operators were left out."
        run.note(Code.BAD_LINES, message, line=fragment[0].line)
    for line in boot.bad_lines:
        message = "lines that look like TFLite Micro's could not be read, and were left out."
        run.note(Code.BAD_LINES, message, line=line)
    if boot.cut_at:
        message = "the log stops inside a line. If no pass is whole, shares are of an excerpt."
        run.cut_short(message, line=boot.cut_at)
