"""The closing lines of llama-cli and its kin, and those of each request to llama-server."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from logpipe.formats.api import ParseContext
from logpipe.formats.common.lines import read_lines
from logpipe.formats.common.prefixes import Stream
from logpipe.model.problems import Code, Problem
from logpipe.model.series import Series

_MS = r" time =\s*(\d{1,12}[.,]\d+) ms"  # the decimal mark follows the locale
_LOAD = re.compile(rf"\bload{_MS}")
_EVAL = re.compile(rf"\b(prompt )?eval{_MS} /\s*(\d{{1,9}}) (?:tokens|runs)")
_MODEL = re.compile(r"loaded meta data with .* from (.+?)(?: \(version .*)?$")
_THREADS = re.compile(r"system.info: n_threads = (\d+)")


@dataclass
class _ProcessTimings:
    labels: dict[str, str] = field(default_factory=dict)
    load_ms: float | None = None
    line: int = 0
    requests: dict[str, list[tuple[float, int]]] = field(default_factory=dict)  # ms and tokens


def read(context: ParseContext) -> None:
    streams: dict[Stream, list[_ProcessTimings]] = defaultdict(lambda: [_ProcessTimings()])
    for line in read_lines(context.files[0]):
        text, processes = line.text, streams[line.stream]
        load, model, threads = _LOAD.search(text), _MODEL.search(text), _THREADS.search(text)
        if (load or model or threads) and processes[-1].requests:
            processes.append(_ProcessTimings())
        process = processes[-1]
        if load:
            process.load_ms = float(load[1].replace(",", "."))
        elif model:
            process.labels.setdefault("model", PureWindowsPath(model[1]).stem)
        elif threads:
            process.labels["threads"] = threads[1]
        elif found := _EVAL.search(text):
            process.line = process.line or line.number
            requests = process.requests.setdefault("pp" if found[1] else "tg", [])
            # A count is raised to 1, so only the time shows that nothing was done.
            if (ms := float(found[2].replace(",", "."))) and int(found[3]):
                requests.append((ms, int(found[3])))
        elif "eval time =" in text and process.load_ms is not None:
            message = "timing lines of llama.cpp that are cut or damaged were left out."
            context.note(Problem(Code.BAD_LINES, message, line=line.number))
    for processes in streams.values():
        for process in processes:
            _add_runs(context, process)


def _add_runs(context: ParseContext, process: _ProcessTimings) -> None:
    """Add a run for the prompts and one for generation, as their rates must never be mixed."""
    for test, requests in process.requests.items():
        if not requests:
            continue
        run = context.new_run("llama.cpp", process.line)
        run.labels = {**process.labels, "test": test}
        per_token = run.add(Series("path", "token", "latency", "ms", note="a mean per request"))
        for ms, tokens in requests:
            per_token.add(ms / tokens)
        ms, all_tokens = map(sum, zip(*requests, strict=True))
        run.add(Series("model", "inference", "throughput", "1/s", mean=1000 * all_tokens / ms))
        run.add(Series("model", "inference", "tokens", "count").once(all_tokens))
        if process.load_ms:
            run.add(Series("path", "token", "init", "ms").once(process.load_ms))
