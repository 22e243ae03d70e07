"""The line prefixes of well-known log collectors, and the stream that each one names."""

import re
from typing import NamedTuple


class Stream(NamedTuple):
    """Who wrote a line, as far as its prefix says."""

    origin: str = ""  # the host, container or CI job; several are joined by a blank
    pid: int | None = None

    def within(self, outer: "Stream") -> "Stream":
        """Combine with the stream of a prefix that stands further left."""
        origin = f"{outer.origin} {self.origin}".strip()
        return Stream(origin, outer.pid if self.pid is None else self.pid)


UNNAMED = Stream()

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_DATE = r"(?:\d{4}-)?\d\d-\d\d"
_ZONE = r"(?:Z|[+-]\d\d:?\d\d)"
_STAMP = rf"(?:{_DATE}[T ])?{_CLOCK}{_ZONE}?"
_SYSLOG_STAMP = rf"[A-Z][a-z]{{2}} [ \d]\d {_CLOCK}"
_UPTIME = r"\[ *\d+\.\d{3,9}(?: \d+\.\d+)?\]"
_LOGCAT_STAMP = rf"(?:{_STAMP}(?: [+-]\d{{4}})?| *+\d++\.\d{{3,9}})"
# In these patterns PID and ORIGIN mark the groups that name the stream.
_PREFIXES = (
    # logcat: threadtime (perhaps with a uid), Android Studio, then time, brief, thread and tag
    rf"{_LOGCAT_STAMP}(?: +\w+)?? +(PID\d+) +\d+ [VDIWEFA] [^:]*:",
    rf"{_STAMP} +(PID\d+)-\d+ +\S+ +\S+ +[VDIWEFA](?= |$)",
    rf"{_STAMP} +(PID\d+)-\d+/\S+ [VDIWEFA]/[^:]*:",
    # Tizen's dlog has the same forms, may name the thread, and may add the place in the source.
    rf"(?:{_LOGCAT_STAMP} +)?[VDIWEF]/[^:(]*\(P? *(PID\d+)(?:, T *\d+)?\):"
    r"(?: [\w.-]+: [\w:~]+\(\d+\) >)?",
    r"[VDIWEF]\( *(PID\d+): *\w+\)",
    r"[VDIWEF]/[\w.+-]+ *:(?= |$)",
    # iOS, then syslog and journalctl
    rf"{_STAMP} \S+\[(PID\d+):\d+\]",
    rf"(?:{_SYSLOG_STAMP}|{_DATE}T{_CLOCK}{_ZONE}|{_UPTIME}|\d{{10}}\.\d{{6}}"
    rf"|[A-Z][a-z]{{2}} {_DATE} {_CLOCK} \S+) (ORIGIN[\w.-]+) [^\s\[]+\[(PID\d+)\]:",
    # gh run view --log, kubectl logs --prefix, docker compose
    rf"(ORIGIN[^\t]{{1,200}}+)\t[^\t]{{1,200}}+\t(?={_DATE}T{_CLOCK}Z)",
    r"\[pod/(ORIGIN[^\s\]]+)\]",
    r"(ORIGIN[\w.-]+[-_]\d+) +\|(?= |$)",
    # CI logs, docker logs -t, a Kubernetes node's files, ts, serial terminals, the kernel's clock
    rf"{_STAMP}(?: \d\d[OE]\+?| ->| std(?:out|err) F)?(?=\s|$)",
    rf"\[(?:[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} [ \d]\d )?{_STAMP}(?: \d{{4}})?\]",
    rf"{_SYSLOG_STAMP}(?= |$)",
    _UPTIME,
)
_PATTERN = "|".join(
    each.replace("(PID", f"(?P<pid{index}>").replace("(ORIGIN", f"(?P<origin{index}>")
    for index, each in enumerate(_PREFIXES)
)
_PREFIX = re.compile(f"(?:{_PATTERN}) ?", re.ASCII)
# Every prefix holds one of these. Each starts with a literal, which makes the search quick.
_SIGNS = (
    re.compile(r":\d\d:\d\d"),
    re.compile(r"\n(?:[VDIWEF][/(]|\[pod/|\[? *+\d++\.\d{3}|[\w.-]++ ++\|)"),
)

# The parts of an unfamiliar prefix that differ between the lines of one writer.
VARYING = (
    r"[\w./+-]{1,200}\.[A-Za-z]{1,4}(?::\d+)+",  # a place in the source
    r"\d+(?:[-/:.,T]\d+)*[:.]\d+(?:Z|[mun]?s\b)?|\d+[-/]\d+[-/]\d+|\d+ ?[mun]?s\b",  # a time
    r"\b(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun|[AP]M)\b",
    r"\b(?:(?i:trace|verbose|debug|info|notice|warn(?:ing)?|err(?:or)?|fatal|(?:std)?(?:out|err))"
    r"|[VDIWEF](?:\d{4})?)\b",  # a level
    r"\b0x[0-9a-f]+",  # a thread
)
_WORD = re.compile(rf"{'|'.join(VARYING)}|(\w+(?:[.-]\w+)*)", re.ASCII)
_WORD_START = re.compile(r"(?<=[\s|>\]])\S")
_SEPARATED = re.compile(r"(?:[:|>\])]\s|\t)\s*$")
LONGEST_PREFIX = 300


def may_have_prefixes(text: str) -> bool:
    """Search a whole text at once, which costs less than a look at each of its lines."""
    text = "\n" + text
    return any(sign.search(text) for sign in _SIGNS)


def split_prefix(row: str) -> tuple[str, Stream]:
    """Return a line without its well-known prefixes, and the stream that they name."""
    stream, start = UNNAMED, 0
    while prefix := _PREFIX.match(row, start):
        start = prefix.end()
        if last := prefix.lastgroup:
            if last.startswith("origin"):
                stream = Stream(prefix[last]).within(stream)
            else:
                host = last.replace("pid", "origin")
                origin = prefix[host] if host in _PREFIX.groupindex else ""
                stream = Stream(origin, int(prefix[last][:18])).within(stream)
    return row[start:], stream


def split_unfamiliar(prefix: str) -> tuple[str, Stream]:
    """Return what is left of a whole prefix without the well-known ones at either end."""
    rest, outer = split_prefix(prefix)
    for word in _WORD_START.finditer(rest, 0, LONGEST_PREFIX):
        left, inner = split_prefix(rest[word.start() :])
        if not left.strip():
            return rest[: word.start()], inner.within(outer)
    return rest, outer


def steady_words(prefix: str) -> list[str]:
    """List the names and numbers in an unfamiliar prefix that could tell writers apart."""
    return [word for word in _WORD.findall(prefix) if word]


def stream_of(prefix: str) -> Stream:
    """Name the stream of a record, given all the text before it on its line.

    Unfamiliar text counts if it ends as prefixes do, such as `cam | ` or `[node2] `. Its bare
    numbers do not count, because one line cannot show whether they are counters.
    """
    rest, stream = split_unfamiliar(prefix)
    if not _SEPARATED.search(rest[-20:]):
        return stream
    names = [word for word in steady_words(rest[:LONGEST_PREFIX]) if not word.isdigit()]
    return Stream(" ".join(names)).within(stream)
