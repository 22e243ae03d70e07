"""The graph dumps that GST_DEBUG_DUMP_DOT_DIR and GstShark's graphic tracer leave beside a log."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from logpipe.formats.api import File
from logpipe.formats.gstreamer.elements import Pipeline

_LARGEST_BYTES = 16 << 20
_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*digraph pipeline \{")
_CLUSTER = re.compile(r"subgraph cluster_\w*?_?(0x[0-9a-f]+|[0-9A-F]{8,16})?(_src|_sink)? \{")
_LABEL = re.compile(r'label="(\w+)\\n(.*?)\\n(.*)')
_PAD = re.compile(r'(\w+) \[color=.*?label="(.*?)\\n')
_EDGE = re.compile(r"(\w+) -> (\w+)")


class DumpedElement(NamedTuple):
    name: str
    type: str
    address: str
    syncs: bool | None


class DumpedLink(NamedTuple):
    upstream: DumpedElement
    pad: str
    downstream: DumpedElement


class GraphDump(NamedTuple):
    """The elements and links of one dump, with bins looked through."""

    elements: frozenset[DumpedElement]
    links: tuple[DumpedLink, ...]


def is_dump(file: File) -> bool:
    return file.size <= _LARGEST_BYTES and _START.match(file.head) is not None


def skip_hint(file: File) -> str | None:
    if not is_dump(file):
        return None
    return "a GStreamer graph dump, which has no timings. Put it beside the tracer's log."


def read_all(files: Iterable[File]) -> list[GraphDump]:
    return [parse(file.read().decode("utf-8", "replace")) for file in files]


@lru_cache(maxsize=64)  # each log of a folder is given all of the folder's dumps
def parse(text: str) -> GraphDump:
    clusters: list[tuple[str, DumpedElement | None]] = []  # those that are open, with addresses
    bins = set()
    pads: dict[str, tuple[DumpedElement, str]] = {}
    edges = {}
    for line in map(str.strip, text.splitlines()):
        around = next((element for _, element in reversed(clusters) if element), None)
        if line.startswith("subgraph "):
            cluster = _CLUSTER.fullmatch(line[-300:])
            clusters.append(((cluster and cluster[1]) or "", None))
        elif line == "}" and clusters:
            clusters.pop()
        elif clusters and (label := _LABEL.match(line)):
            syncs = False if r"\nsync=false" in label[3].lower() else None
            address = clusters[-1][0]
            clusters[-1] = address, DumpedElement(label[2], label[1], address, syncs)
            bins.add(around)
        elif edge := _EDGE.match(line):
            if 'style="invis"' not in line:
                edges[edge[1]] = edge[2]
        elif around and (pad := _PAD.match(line)):
            pads[pad[1]] = around, pad[2]
    real = {key: pad for key, pad in pads.items() if pad[0] not in bins}
    links = []
    for start, (upstream, pad_name) in real.items():
        end = edges.pop(start, None)
        while end and end not in real:  # a ghost pad, or its proxy
            end = edges.pop(end, None)
        if end:
            links.append(DumpedLink(upstream, pad_name, real[end][0]))
    return GraphDump(frozenset(element for element, _ in real.values()), tuple(links))


def apply(dumps: Sequence[GraphDump], pipeline: Pipeline) -> None:
    """Add what the dumps that are of this pipeline know: types, links and idle elements."""
    known = {(each.name, each.address) for each in pipeline.elements if each.address}
    used: set[DumpedElement] = set()
    fullest_first = sorted(dumps, key=lambda dump: -len(dump.links))
    for dump in fullest_first:  # one process may run several pipelines
        same_launch = any((each.name, each.address) in known for each in dump.elements)
        if same_launch and used.isdisjoint(dump.elements):
            used |= dump.elements
            _add(dump, pipeline, same_launch=True)
    if not used and (alike := [dump for dump in fullest_first if _agrees(dump, pipeline)]):
        _add(alike[0], pipeline, same_launch=False)


def _agrees(dump: GraphDump, pipeline: Pipeline) -> bool:
    """Tell whether a dump that shares no address with the log shows the same pipeline."""
    names = {element.name for element in dump.elements}
    pairs = {(link.upstream.name, link.downstream.name) for link in dump.links}
    logged = {
        element.name
        for element in pipeline.elements
        if element.timed or element.inputs or element.linked or element.role != "element"
    }
    linked = {(out.element.name, out.peer.name) for out in pipeline.outputs() if out.peer}
    return bool(logged) and len(names) == len(dump.elements) and logged <= names and linked <= pairs


def _add(dump: GraphDump, pipeline: Pipeline, *, same_launch: bool) -> None:
    elements = {}
    for dumped in sorted(dump.elements, key=lambda each: (each.name, each.address)):
        element = pipeline.element(dumped.name, dumped.address if same_launch else None)
        element.type, element.syncs = dumped.type, dumped.syncs
        element.has_sink_pad = element.has_sink_pad or False
        elements[dumped] = element
    for upstream, pad, downstream in dump.links:
        output, peer = elements[upstream].output(pad), elements[downstream]
        peer.has_sink_pad = True
        output.link(peer, "dot")
        if output.peer is peer and output.basis != "stats":
            output.basis = "dot"
