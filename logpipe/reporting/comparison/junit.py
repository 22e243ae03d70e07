"""A comparison as JUnit XML, for the test tab of a CI system.

A suite is a configuration, and a case is a metric or a check on a device. A regression is a
failure. An inconclusive result is an error, since it does not pass either.
"""

from collections import defaultdict
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from logpipe.analysis.compare.result import Comparison, MetricChange, Verdict
from logpipe.reporting import percentages
from logpipe.reporting.comparison.arranging import group_of, sides_of, with_devices
from logpipe.reporting.comparison.terminal import besides_metrics
from logpipe.text import for_terminal, quantity

_TAGS = {"regression": "failure", "inconclusive": "error", None: "skipped"}
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_IN_XML = str.maketrans({0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"})


def render(comparison: Comparison) -> str:
    """Write the XML in ASCII, so that it is valid whatever the encoding of the output."""
    root = Element("testsuites", name=_text(sides_of(comparison)))
    suites: dict[str, Element] = {}
    taken: dict[tuple[str, str], int] = defaultdict(int)

    def add(group: str, name: str, verdict: Verdict | None, message: str) -> None:
        group, name, message = _text(group or "logpipe"), _text(name), _text(message)
        if group not in suites:
            suites[group] = SubElement(root, "testsuite", name=group)
        taken[group, name] += 1  # CI systems merge cases with equal names
        name += f" ({taken[group, name]})" if taken[group, name] > 1 else ""
        case = SubElement(suites[group], "testcase", classname=group, name=name)
        if verdict != "pass":
            SubElement(case, _TAGS[verdict], message=message, type=verdict or "undecided")
        SubElement(case, "system-out").text = message

    for fleet, devices in with_devices(comparison):
        for row in (fleet, *devices):
            device = row.device or ("all devices" if devices else row.only_device)
            add(group_of(row), _on(f"{row.metric} {row.name}", device), row.verdict, _figures(row))
    for check in comparison.checks:
        add(group_of(check), _on(check.kind, check.device), check.verdict, check.message)

    for first in root[:1]:
        SubElement(first, "system-out").text = "\n".join(map(_text, besides_metrics(comparison)))
    for parent in (root, *suites.values()):
        parent.set("tests", str(len(parent.findall(".//testcase"))))
        for attribute, tag in _COUNTS.items():
            parent.set(attribute, str(len(parent.findall(f".//{tag}"))))
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, "us-ascii", xml_declaration=True)
    return xml.decode()


def _on(subject: str, device: str | None) -> str:
    return f"{subject} on {device}" if device else subject


def _figures(row: MetricChange) -> str:
    before, after = (quantity(value, row.unit) for value in (row.baseline, row.candidate))
    return f"{before} to {after}: {percentages.change(row)}, limit {percentages.limit(row)}"


def _text(text: str) -> str:
    return for_terminal(text).translate(_NOT_IN_XML)
