"""The page in a real Chromium, opened from a file."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

import logpipe
from logpipe.rendering.png_worker import OFFLINE
from tests.reporting.stores import HOSTILE, hostile_runs, latency, layer, run, store

pytestmark = [pytest.mark.slow, pytest.mark.flaky(reruns=1)]

DESKTOP, PHONE = {"width": 1366, "height": 768}, {"width": 375, "height": 720}
PATIENCE_MS = 120_000  # only keeps a failure from hanging
SEGMENTER = "#run=camera-b/412/model=segmenter/backlog"
ROWS = "#run-table tbody a"


@pytest.fixture(scope="module")
def browser(browser_path):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=browser_path, args=list(OFFLINE))
        yield launched
        launched.close()


@pytest.fixture
def opened(browser):
    """Opens a page. An error, a dialog or a request for anything but its files fails the test."""

    @contextmanager
    def open_page(path, address="", viewport=DESKTOP, **options):
        events, requests = [], []
        with browser.new_page(viewport=viewport, **options) as page:
            page.set_default_timeout(PATIENCE_MS)
            for event in ("pageerror", "dialog"):
                page.on(event, lambda what: events.append(str(what)))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.as_uri() + address)
            yield page
        assert events == []
        assert all(url.startswith(path.parent.as_uri()) for url in requests)

    return open_page


def drawn(page, selector):
    plot = page.locator(selector)
    plot.scroll_into_view_if_needed()
    expect(plot).to_have_attribute("data-state", "drawn")
    return plot


def draw_all(page, view):
    expect(page.locator(f"{view} .card").first).to_be_visible()
    return [
        drawn(page, f"{view} .plot >> nth={n}")
        for n in range(page.locator(f"{view} .plot").count())
    ]


def test_the_first_screen_has_the_verdict_the_changes_and_what_to_try(opened, demo):
    with opened(demo.page) as page:
        expect(page.locator("#verdict")).to_contain_text("camera-a")
        for part in ("#verdict", "#changes li", "#findings li"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=1)
        assert len(draw_all(page, "#top")) == page.locator("#top .plot:has(.point)").count() > 2

        link = page.locator("#findings li a").first
        link.click()
        expect(page.locator("#run .card:focus .plot")).to_be_in_viewport()
        page.go_back()
        expect(link).to_be_focused()


def test_every_run_of_the_demo_opens(opened, demo):
    with opened(demo.page) as page:
        opens = """async () => {
            const names = (await logpipe.runs).map((each) => each.run);
            const views = await Promise.all(names.map(logpipe.viewOf));
            return views.map((view, at) => view.includes(names[at]));
        }"""
        found = page.evaluate(opens)
        assert len(found) > 40
        assert all(found)


def test_a_runs_timelines_share_one_cursor_and_one_zoom(opened, demo):
    with opened(demo.page, "#timeline&" + SEGMENTER[1:], {"width": 1366, "height": 1400}) as page:
        plot = drawn(page, "#timeline .plot")
        box = plot.locator(".nsewdrag, .ewdrag[data-subplot=xy]").first.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        for name in ("cam-0 -> results", "infer_0", "infer queue"):
            expect(plot.locator(".hoverlayer")).to_contain_text(name)

        page.mouse.down()
        page.mouse.move(x + box["width"] / 4, y, steps=3)
        page.mouse.up()
        page.wait_for_function(
            "document.querySelector('#timeline .plot').layout.xaxis.range[0] > 2"
        )
        assert plot.evaluate("(plot) => plot.data.every((line) => !line.xaxis)")


def test_the_filter_means_what_where_means_and_survives_a_reload(opened, generated):
    with opened(generated.page) as page:
        box, status = page.get_by_label("Filter the runs"), page.locator("#run-table [role=status]")
        for where in (
            {"device": "cam-1"},
            {"device": "cam-1*", "build": "42*"},
            {"run": "*-1/4*9/*.log"},
            {"source": "made-up", "model": "model-0"},
        ):
            box.fill(" ".join(f"{key}={value}" for key, value in where.items()))
            wanted = len(logpipe.runs(db=generated.db, where=where))
            expect(status).to_have_text(f"{wanted} of 498 runs")
        for nothing in ("device=cam", "device=CAM-1", "device=cam.1", "colour=*"):
            box.fill("status=failed")
            expect(status).to_have_text("1 of 498 runs")
            box.fill(nothing)
            expect(status).to_have_text("0 of 498 runs")

        box.fill("build=429 model=model-0")
        for _ in range(2):
            page.get_by_role("button", name="latency").click()
        slowest = page.locator(ROWS).first
        expect(slowest).to_have_text("cam-10/429/model-0.log")
        slowest.press("Enter")
        expect(page.locator("#run h1")).to_have_text("cam-10/429/model-0.log")
        page.go_back()
        expect(slowest).to_be_focused()

        page.go_forward()
        expect(page.locator("#run h1")).to_be_visible()
        page.reload()
        expect(page.locator("#run h1")).to_have_text("cam-10/429/model-0.log")
        page.get_by_text("All runs").click()
        expect(box).to_have_value("build=429 model=model-0")
        expect(slowest).to_have_text("cam-10/429/model-0.log")


def test_a_cell_of_the_grid_leads_to_its_failed_run(opened, generated):
    with opened(generated.page) as page:
        page.get_by_label("cam-1, build 405").click()
        expect(page.locator(ROWS)).to_have_count(2)
        page.locator(ROWS).first.click()
        expect(page.locator("#run")).to_contain_text("The delegate did not load.")


def test_an_old_run_opens_from_the_folder_and_a_page_mailed_alone_says_where_it_is(
    opened, generated, tmp_path
):
    oldest = "#run=cam-9/405/model-1.log"
    with opened(generated.page, oldest) as page:
        expect(drawn(page, "#run #time .plot")).to_contain_text("block_1")
    with opened(shutil.copyfile(generated.page, tmp_path / "index.html"), oldest) as page:
        expect(page.locator("#run")).to_contain_text("Keep the folder runs beside this page")
        page.get_by_role("link", name="logpipe", exact=True).click()
        expect(page.locator("#verdict")).to_be_visible()
        page.locator(ROWS).first.click()
        expect(page.locator("#run h1")).to_have_text("cam-1/429/model-0.log")


def test_a_copied_query_runs_in_a_shell(opened, demo):
    with opened(demo.page, SEGMENTER, permissions=["clipboard-read", "clipboard-write"]) as page:
        page.locator("#time .sql summary").click()
        button = page.locator("#time [data-copy=sql-command]")
        page.evaluate("window.setTimeout = () => {}")  # the button then keeps saying that it copied
        button.click()
        expect(button).to_have_text("Copied")
        command = page.evaluate("navigator.clipboard.readText()")
    script = f'logpipe() {{ "$0" -m logpipe "$@"; }}\n{command}'
    done = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True)
    assert "infer_0" in done.stdout, done.stderr


def test_a_dark_phone_sees_everything_without_scrolling_sideways(opened, demo):
    with opened(demo.page, viewport=PHONE, color_scheme="dark") as page:
        expect(page.locator("#verdict")).to_be_in_viewport(ratio=1)
        for key in ("device", "build"):
            expect(page.locator(f"#run-table td[data-key={key}]").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

        page.goto(demo.page.as_uri() + SEGMENTER)
        for plot in draw_all(page, "#run"):
            frame = plot.bounding_box()
            for title in plot.locator(".xtitle, .legendtitletext").all():
                box = title.bounding_box()
                assert frame["x"] <= box["x"] <= frame["x"] + frame["width"] - box["width"]
        expect(plot.locator(".main-svg").first).to_have_css("background-color", "rgb(26, 32, 41)")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_names_from_logs_stay_text_and_long_ones_fit_a_phone(opened, lab):
    long = ["start/" + "Mobilenet/conv/" * 4 + f"block_{n}/" + "Relu6;" * 9 for n in (3, 4)]
    runs = hostile_runs() | {long[0]: run(*map(layer, long, (2, 1)), latency(3), model=long[0])}
    path = logpipe.report(db=store(lab.db, runs), out=lab.home / "out", png=False).page
    markup = "main img, main b, .plot a, .plot .annotation-text tspan[style*=bold]"
    with opened(path, viewport=PHONE) as page:
        draw_all(page, "#top")
        expect(page.locator(ROWS)).to_have_count(len(runs))
        assert set(page.locator(ROWS).all_text_contents()) == set(runs)
        assert page.locator(markup).count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

        page.locator(ROWS, has_text=HOSTILE[1]).click()
        expect(page.locator("#run h1")).to_contain_text(HOSTILE[1])
        draw_all(page, "#run")
        expect(page.locator("#time .annotation-text")).to_contain_text(list(HOSTILE))
        assert page.locator(markup).count() == 0

        page.goto(f"{path.as_uri()}#run={quote(long[0])}")
        expect(page.locator("#run h1")).to_have_text(long[0])
        labels = drawn(page, "#time .plot").locator(".annotation-text")
        expect(labels).to_contain_text(["block_3", "block_4"])
        box = labels.first.bounding_box()
        assert box["x"] + box["width"] < PHONE["width"]
