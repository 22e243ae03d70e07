"""llama-bench: each test is a run."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import PureWindowsPath
from typing import Any

from logpipe.formats.api import ParseContext
from logpipe.formats.common.learnt_prefixes import Landmarks
from logpipe.formats.common.lines import Line, read_lines
from logpipe.formats.common.prefixes import Stream
from logpipe.formats.llamacpp import bench_forms
from logpipe.model.labels import is_label_key
from logpipe.model.problems import Code, Problem
from logpipe.model.series import Series

_LANDMARKS = Landmarks(
    r'\| model  |\{"build_commit"|  "build_commit":|build_commit,build_', others="avg_ts|t/s"
)
_LABELS = {"n_threads": "threads", "backends": "backend", "build_commit": "commit"}
# These settings become labels where they are not the default, and any other where it varies.
_DEFAULTS = {
    "n_batch": ("2048",),
    "n_ubatch": ("512",),
    "n_gpu_layers": ("99", "-1"),
    "type_k": ("f16",),
    "type_v": ("f16",),
    "flash_attn": ("0", "-1"),
}
_NO_SETTING = re.compile(
    r"(avg|stddev|samples|build|model|test)(_.*)?|.pu_info|n_prompt|n_gen|n_depth|size|params"
)

Fields = dict[str, Any]


def read(context: ParseContext) -> None:
    file = context.files[0]
    streams: dict[Stream, list[Line]] = defaultdict(list)
    for line in read_lines(file, _LANDMARKS):
        streams[line.stream].append(line)
    for lines in streams.values():
        tests: list[tuple[int, Fields]] = []
        for form in (
            bench_forms.from_json(lines),
            bench_forms.from_csv(lines, file.path),
            bench_forms.from_markdown(lines),
        ):
            # -oe prints each test again, in a form that tells less.
            told = {_identity(fields) for _, fields in tests}
            for number, fields in form:
                if not fields or not _is_number(fields.get("avg_ts")) or not _test(fields):
                    message = "llama-bench tests that are cut or damaged were left out."
                    context.note(Problem(Code.BAD_LINES, message, line=number))
                elif _identity(fields) not in told:
                    tests.append((number, fields))
        varied = _varied([fields for _, fields in tests])
        for number, fields in tests:
            _add_run(context, number, fields, varied)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and 0 < value < 1e15


def _identity(fields: Fields) -> tuple[str, str]:
    return _test(fields), f"{fields['avg_ts']:.2f}"


def _test(fields: Fields) -> str:
    """Name the test as the table does, without blanks: pp512, tg128, pp256+tg32, pp512@d512."""
    if "test" in fields:
        return str(fields["test"]).replace(" ", "")
    prompt, generated, depth = (str(fields.get(key, 0)) for key in ("n_prompt", "n_gen", "n_depth"))
    parts = [kind + count for kind, count in (("pp", prompt), ("tg", generated)) if count != "0"]
    return "+".join(parts) + (f"@d{depth}" if depth != "0" else "")


def _setting(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def _varied(tests: Sequence[Fields]) -> set[str]:
    values = defaultdict(set)
    for fields in tests:
        for key, value in fields.items():
            values[key].add(_setting(value))
    settings = (key for key in values if is_label_key(key) and not _NO_SETTING.fullmatch(key))
    return {key for key in settings if len(values[key]) > 1} - _DEFAULTS.keys()


def _add_run(context: ParseContext, line: int, fields: Fields, varied: Collection[str]) -> None:
    run = context.new_run("llama-bench", line)
    model = PureWindowsPath(str(fields.get("model_filename", ""))).stem or fields.get("model_type")
    run.labels = {"test": _test(fields)} | ({"model": str(model)} if model else {})
    for key, value in fields.items():
        text = _setting(value)
        if text and (key in _LABELS or key in varied or text not in _DEFAULTS.get(key, (text,))):
            run.labels[_LABELS.get(key, key)] = text
    with suppress(ValueError):
        run.recorded_at = datetime.strptime(str(fields.get("test_time")), "%Y-%m-%dT%H:%M:%SZ")
    note = "tokens a second: the mean of the repetitions' rates"
    run.add(Series("model", "inference", "throughput", "1/s", mean=fields["avg_ts"], note=note))
    samples = fields.get("samples_ns")
    latency = Series("path", "inference", "latency", "ms", note="of the whole test")
    if isinstance(samples, list) and samples and all(map(_is_number, samples)):
        for nanoseconds in samples:
            latency.add(nanoseconds / 1e6)
        run.add(latency)
    elif _is_number(fields.get("avg_ns")):
        run.add(latency).mean = fields["avg_ns"] / 1e6
