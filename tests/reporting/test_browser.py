"""The page in a real Chromium."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

import logpipe
from logpipe.rendering.png_worker import OFFLINE
from tests.reporting.stores import HOSTILE, hostile_runs, latency, layer, run, store

DESKTOP, PHONE = {"width": 1366, "height": 768}, {"width": 375, "height": 720}
SCROLL_THROUGH = """async () => {
    for (const plot of document.querySelectorAll(".plot")) {
        plot.scrollIntoView();
        for (let wait = 0; plot.dataset.state !== "drawn"; wait++) {
            if (wait > 3000) throw new Error(`${plot.parentNode.id} was not drawn`);
            await new Promise((done) => setTimeout(done, 10));
        }
    }
}"""


@pytest.fixture(scope="module")
def browser(browser_path):
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=browser_path, args=list(OFFLINE))
        yield launched
        launched.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a database's report. Any message, dialog or request fails the test."""

    @contextmanager
    def open_report(db, viewport=DESKTOP, where=None):
        url = logpipe.report(db=db, out=tmp_path / "out", where=where, png=False).page.as_uri()
        events = []
        with browser.new_page(viewport=viewport) as page:
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda what: events.append(str(what)))
            page.on("request", lambda request: events.append(request.url))
            page.goto(url)
            yield page
        assert events == [url]

    return open_report


def first_cells(page):
    return page.locator("#run-table tbody td:first-child").all_inner_texts()


def test_every_plot_is_drawn_as_it_comes_into_view(opened, sample_db):
    with opened(sample_db) as page:
        for part in ("h1", ".health", "#findings .finding", "#headline tbody tr"):
            assert page.locator(part).first.bounding_box()["y"] < DESKTOP["height"]
        plots = page.locator(".plot")
        assert page.locator(".plot[data-state]").count() < 10 < plots.count()
        page.evaluate(SCROLL_THROUGH)
        assert page.locator(".plot:has(.point, .js-line)").count() == plots.count()
        assert page.locator("figure > .sql").count() == plots.count()
        assert page.locator(".modebar-btn").count() == 0


def test_a_phones_first_screen_has_the_numbers_and_a_whole_finding(opened, sample_db):
    with opened(sample_db, PHONE) as page:
        for part in (".health", "#headline tbody tr", "#findings .finding p"):
            box = page.locator(part).first.bounding_box()
            assert box["y"] + box["height"] < PHONE["height"], part
        page.locator("#headline .more > summary:visible").click()
        on_phone = page.locator("#headline tbody tr:visible").all_inner_texts()
        page.set_viewport_size(DESKTOP)
        page.locator("#headline .more > summary:visible").click()
        assert page.locator("#headline tbody tr:visible").all_inner_texts() == on_phone


def test_legends_leave_room_for_the_plots_on_a_phone(opened, sample_db):
    with opened(sample_db, PHONE, {"model": "segmenter"}) as page:
        page.evaluate(SCROLL_THROUGH)
        areas = [each.bounding_box() for each in page.locator(".nsewdrag").all()]
        assert len(areas) > 5
        assert all(area["width"] > 100 and area["height"] > 120 for area in areas)


def test_the_run_table_filters_sorts_and_pages(opened, lab):
    runs = {f"r{n}": run(latency(n * 700), device=f"cam-{n % 2}") for n in range(1, 31)}
    runs["untimed"] = run(device="cam-0")
    with opened(store(lab.db, runs)) as page:
        assert len(first_cells(page)) == 15
        page.get_by_role("button", name="Show more").click()
        assert len(first_cells(page)) == 31

        by_latency = page.get_by_role("button", name="latency")
        by_latency.click()  # the texts run from "700 ms" to "21.0 s"
        assert first_cells(page) == list(runs)
        by_latency.click()
        assert first_cells(page) == [*(f"r{n}" for n in range(30, 0, -1)), "untimed"]

        page.get_by_label("Filter the runs").fill("device=CAM-1 r2")
        assert first_cells(page) == ["r29", "r27", "r25", "r23", "r21"]
        assert page.locator("#run-table [role=status]").inner_text() == "5 of 31 runs"


def test_names_from_logs_stay_literal(opened, lab):
    with opened(store(lab.db, *hostile_runs())) as page:
        page.evaluate(SCROLL_THROUGH)
        assert page.locator("main img, .plot a, .plot tspan[style*=bold]").count() == 0
        for where in (
            "#findings .finding p",
            "#run-table tbody td:first-child",
            "#coverage tbody th",
            "#run-01-time .annotation-text",
            "#fleet-latency-1-devices .annotation-text",
            "#fleet-latency-1-builds .legendtext",
            "[id$=processing] .legendtext",
        ):
            texts = set(page.locator(where).all_text_contents())
            # A legend cuts the middle out of the longest name.
            cut = {HOSTILE[1]} if any("…" in text for text in texts) else set()
            assert set(HOSTILE) - cut <= texts, where

        bar = page.locator("#run-01-time .bars .point").nth(2)
        bar.scroll_into_view_if_needed()
        bar.hover(force=True)
        assert HOSTILE[2] in page.locator("#run-01-time .hovertext").text_content()


def test_a_phone_needs_no_sideways_scrolling_and_sees_both_ends_of_long_names(opened, lab):
    name = "start/" + "MobilenetV2/expanded_conv/" * 8 + "end"
    runs = {name + each: run(layer(name, 1), latency(1), model=name, device=each) for each in "ab"}
    findings = [{"run": name + "a", "message": name, "query": f"SELECT '{name}'"}]
    with opened(store(lab.db, runs, findings), PHONE) as page:
        page.evaluate(SCROLL_THROUGH)
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        label = page.locator("#run-01-time .annotation-text")
        box = label.bounding_box()
        assert box["x"] + box["width"] < PHONE["width"]
        assert label.text_content().startswith("start/")
        assert label.text_content().endswith("/end")
