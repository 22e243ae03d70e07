"""Every text log, saved in each of the ways people save text, gives the rows of the clean file."""

import gzip
import re

import pytest

from tests.support import Lab, all_logs, contents

pytestmark = pytest.mark.slow

TEXTS = {
    name: data.decode() for name, data in all_logs().items() if b"\0" not in data and data.isascii()
} | {name: data.decode() for name, data in all_logs().items() if name.endswith("comma.log")}
LOGCAT = re.compile(r"^(?:\d\d-\d\d \d\d:|[VDIWE]/)", re.MULTILINE)


def each_line(change):
    """Changes whole lines. One that was cut stays cut."""
    return lambda text: re.sub(r"(.*?)(\r?\n)", lambda line: change(line[1]) + line[2], text)


def prefixed(prefix):
    return lambda text: "".join(prefix + line for line in re.findall(r".*\n|.+", text))


def logcat(prefix):
    return lambda text: text if LOGCAT.search(text) else prefixed(prefix)(text)


def fenced(text):
    return f"Here is my log:\n\n```text\n{text}" + ("```\n" if text.endswith("\n") else "")


SAVES = {
    "crlf": lambda text: re.sub(r"\r?\n", "\r\n", text),
    "adb's doubled cr": lambda text: re.sub(r"\r?\n", "\r\r\n", text),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-le"),
    "invalid bytes": lambda text: b"\xff\xfa\x80\n" + text.encode().replace(b"\n", b"\n\xe9\n", 1),
    "colour": each_line(lambda line: f"\x1b[32m{line}\x1b[0m"),
    "tabs as blanks": lambda text: text.expandtabs(),
    "trailing blanks": each_line(lambda line: line + "  "),
    "empty lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "title": lambda text: f"Nightly run, second try\n{text}",
    "prompt": lambda text: f"me@lab:~$ cat the-log\n{text}",
    "fences": fenced,
    "logcat": logcat("03-04 05:06:07.123  4321  4321 I native  : "),
    "logcat brief": logcat("I/native  ( 4321): "),
    "ci": prefixed("2026-03-04T05:06:07.1234567Z "),
    "docker": prefixed("2026-03-04T05:06:07.123456789Z "),
    "serial": prefixed("[2026-03-04 05:06:07.123] "),
    "kernel": prefixed("[   12.345678] "),
    "gzip": lambda text: gzip.compress(text.encode(), 1),
}


def read(lab, save):
    lab.write({name: save(text) if text else "" for name, text in TEXTS.items()}).ingest(jobs=1)
    found = contents(lab)
    found["runs"] = lab.rows("SELECT * EXCLUDE (ingested_at, recorded_at) FROM runs")
    found["problems"] = lab.rows("SELECT path, code FROM problems WHERE severity <> 'info'")
    return {view: set(map(str, rows)) for view, rows in found.items()}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("clean"))
    found = read(lab, str)
    assert lab.value("SELECT count(DISTINCT source) FROM runs") >= 15
    return found


@pytest.mark.parametrize("how", SAVES)
def test_the_rows_are_those_of_the_clean_file(lab, clean, how):
    found = read(lab, SAVES[how])
    for view, rows in clean.items():
        assert (view, sorted(found[view] ^ rows)[:12]) == (view, [])
