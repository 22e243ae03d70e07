"""PNGs with whichever kaleido is installed, and what happens when none can be made."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest
from PIL import Image

import logpipe
from logpipe.rendering import png, theme
from logpipe.rendering.blocks import Plot
from logpipe.rendering.publishing import publish
from tests.reporting.stores import hostile_runs, layer, run, store
from tests.support import until

BUNDLED = version("kaleido").startswith("0.")


@pytest.fixture
def renderer(request):
    if not BUNDLED:
        request.getfixturevalue("browser_path")


@pytest.fixture
def db(lab):
    return store(lab.db, [run(layer("a", 3), layer("b", 2), model=name) for name in "mn"])


def blue_share(path):
    with Image.open(path) as image:
        colours = {rgb: n for n, rgb in image.convert("RGB").getcolors(1 << 24)}
        return colours.get(tuple(bytes.fromhex(theme.BLUE[1:])), 0) / (image.width * image.height)


def test_a_script_without_a_main_guard_gets_pngs_with_their_bars(lab, db, renderer):
    script = lab.home / "script.py"
    script.write_text("import logpipe\nprint(logpipe.report(out='my report', png=True).warning)\n")
    done = subprocess.run([sys.executable, script], cwd=lab.home, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("None\n", "")
    images = sorted((lab.home / "my report" / "plots").iterdir())
    assert [path.name for path in images] == ["m-made-up-time.png", "n-made-up-time.png"]
    assert all(0.02 < blue_share(path) < 0.5 for path in images)


def test_names_from_logs_lead_no_file_out_of_its_folder(lab, renderer):
    store(lab.db, hostile_runs())
    out = lab.home / "deep" / "er" / "out"
    result = logpipe.report(db=lab.db, out=out, where={"device": "../*"}, png=True)
    assert result.pngs
    assert {path.parent for path in result.pngs} == {out / "plots"}
    assert set(lab.home.rglob("*.png")) == set(result.pngs)


@pytest.fixture
def no_renderer(lab):
    """An environment in which kaleido 1 finds no browser, or kaleido 0.2 cannot be imported."""
    if not BUNDLED:
        return {**os.environ, "BROWSER_PATH": str(lab.home / "no-browser")}
    (lab.logs / "kaleido.py").write_text("raise ImportError('not for this platform')")
    return {**os.environ, "PYTHONPATH": str(lab.logs)}


@pytest.mark.parametrize(("flags", "code", "word"), [((), 0, "warning"), (("--png",), 1, "error")])
def test_without_a_renderer_the_page_is_still_written(lab, db, no_renderer, flags, code, word):
    done = lab.cli("report", *flags, env=no_renderer)
    assert done.returncode == code
    [line] = [line for line in done.stderr.splitlines() if line.startswith(f"{word}:")]
    assert "Chromium" in line
    assert "kaleido==0.2.1" in line
    assert (lab.home / "report" / "index.html").is_file()
    assert not list(lab.home.rglob("*.png"))


@pytest.mark.skipif(sys.platform == "win32", reason="asks for the process by a POSIX signal")
def test_a_renderer_that_hangs_is_stopped_and_its_images_are_kept(lab, monkeypatch):
    worker = lab.home / "worker.py"
    worker.write_text(
        "import os, pathlib, sys, time\n"
        "(draft := pathlib.Path(sys.argv[1], 'draft')).write_text(str(os.getpid()))\n"
        "draft.replace(draft.with_name('000000.png'))\n"
        "time.sleep(600)\n"
    )
    monkeypatch.setattr(png, "_WORKER", worker)
    monkeypatch.setattr(png, "PATIENCE_SECONDS", 0.1)
    start = subprocess.Popen

    def started(command, **options):  # however slow the machine, the first image is in time
        process = start(command, **options)
        until(lambda: (command[-1] / "000000.png").exists())
        return process

    monkeypatch.setattr(subprocess, "Popen", started)
    plots = [Plot(name, "title", theme.figure([])) for name in "ab"]
    result = publish(lab.home / "out", "page", plots)
    assert "only 1 of its 2 PNGs: the browser gave no image for 0.1 s" in result.warning
    with pytest.raises(ProcessLookupError):
        os.kill(int(result.pngs[0].read_text()), 0)
