"""The output folder holds nothing stale, and loses nothing of the user's."""

import pytest

from logpipe.errors import LogpipeError
from logpipe.rendering import publishing
from logpipe.rendering.blocks import Plot
from logpipe.rendering.folder import MANIFEST
from logpipe.rendering.publishing import publish


@pytest.fixture(autouse=True)
def _no_browser(monkeypatch):
    monkeypatch.setattr(publishing, "render_pngs", lambda plots: ([b"image"] * len(plots), None))


def plots(*names):
    return [Plot(name, "title", {}) for name in names]


def listing(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return sorted(path.relative_to(folder).as_posix() for path in found)


def test_a_rerun_removes_its_own_stale_files_and_nothing_else(tmp_path):
    publish(tmp_path, "first", plots("a", "b"), scripts={"runs/01.js": "stale"})
    (tmp_path / "plots" / "mine.png").write_text("mine")
    publish(tmp_path, "second", plots("b", "c"))
    assert listing(tmp_path) == ["index.html", "plots/b.png", "plots/c.png", "plots/mine.png"]
    publish(tmp_path, "third", plots("b"), png=False)
    assert listing(tmp_path) == ["index.html", "plots/mine.png"]
    assert (tmp_path / "index.html").read_text() == "third"


@pytest.mark.parametrize("name", ["index.html", "plots/a.png"])
def test_a_strangers_file_is_not_overwritten(tmp_path, name):
    (tmp_path / "plots").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(LogpipeError, match=r"not written by logpipe.*--out"):
        publish(tmp_path, "page", plots("a"))
    assert listing(tmp_path) == [name]
    assert (tmp_path / name).read_text() == "mine"


def test_an_edited_manifest_reaches_no_other_file(tmp_path):
    out = tmp_path / "out"
    publish(out, "page", plots("a"))
    for path in (tmp_path / "a.png", out / "notes.txt"):
        path.write_text("mine")
    (out / MANIFEST).write_text(f"index.html\nplots/../../a.png\n{tmp_path / 'a.png'}\nnotes.txt\n")
    publish(out, "page", [])
    assert {"a.png", "out/notes.txt"} < set(listing(tmp_path))


def test_an_interrupted_run_can_be_run_again(tmp_path, monkeypatch):
    def interrupted(plots):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(publishing, "render_pngs", interrupted)
        with pytest.raises(KeyboardInterrupt):
            publish(tmp_path, "page", plots("a"))
    publish(tmp_path, "page", plots("a"))
    assert listing(tmp_path) == ["index.html", "plots/a.png"]


def test_out_must_be_a_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(LogpipeError, match="is a file"):
        publish(tmp_path / "file", "page", [])


@pytest.mark.parametrize("name", ["../up", "a/b", "", "Conv 1", "a\n"])
def test_an_id_that_could_be_a_path_is_refused(name, tmp_path):
    with pytest.raises(ValueError, match="cannot be the name of an output file"):
        publish(tmp_path, "page", plots(name))
