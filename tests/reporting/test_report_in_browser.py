import re
import shlex
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import bench
from bench import Exhibit, Grid, Picture
from tests.reporting import made
from tests.reporting.pages import browser_page, lay_out_all, show

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

CHINESE = ["切菜", "搅拌"]
IN_NO_FONT = "\U0010fff0"
LABELS = [*made.AWKWARD[:4], "__proto__", "</script><b>", *CHINESE, IN_NO_FONT, "Резать"]
LONG = {"tracking.some_long_parameter_name": 0.125, "parsing.another_long_parameter_name": "a-long-value"}
A4_WIDTH_PX = round((210 - 2 * 12) / 25.4 * 96)
TITLE_PT = 15.9
CUT_OFF = """() => [...document.querySelectorAll("body *")]
  .filter(each => each.checkVisibility() && !each.closest(".band, .numbered thead span"))
  .filter(each => each.getBoundingClientRect().right > innerWidth + 1
    || (getComputedStyle(each).overflowX !== "visible" && each.scrollWidth > each.clientWidth + 1))
  .map(each => each.outerHTML.slice(0, 80))"""
PIXELS_OF = """texts => texts.map(text => {
  const canvas = document.createElement("canvas"), pad = canvas.getContext("2d");
  pad.font = getComputedStyle(document.body).font;
  pad.fillText(text, 2, 20);
  return canvas.toDataURL();
})"""
SMALLEST_TEXT_PX = """() => Math.min(...[...document.querySelectorAll("body *")]
  .filter(each => each.checkVisibility() && [...each.childNodes].some(node => node.data?.trim()))
  .map(each => parseFloat(getComputedStyle(each).fontSize)))"""


def with_exhibits(wanted, *_, **__):
    wide = Grid(LABELS[1], [list("NTAT" * 4)] * 2, LABELS[:2], [str(10_000 + n) for n in range(16)])
    for evidence in wanted:
        evidence.frames = [Picture("Frame 1", np.zeros((24, 32, 3), np.uint8))] * 4
        evidence.exhibits = [Exhibit(LABELS[5], [wide], LABELS[1])]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A sweep with long names on awkward labels, and a dataset of 40 classes."""
    results = tmp_path_factory.mktemp("it's here")
    data = made.dataset("<i>set", 2, "segment", LABELS, simulated=True)
    merging = replace(data.protocols["segment"], merged={LABELS[0]: LABELS[2]}, overlapping=True)
    data = replace(data, protocols={"segment": merging})
    for number in range(3):
        settings = {name: f"{value}{number}" for name, value in LONG.items()}
        run = made.run(results, LABELS[1], [7 - number, 4], data, settings=settings)
    Image.new("RGB", (1200, 300)).save(run.folder / "figures" / "models.png")
    columns = ",".join(f"a_column_with_a_long_name_{n}" for n in range(12))
    (run.folder / "figures" / "groups.csv").write_text(
        f"{columns}\n{','.join(['<b>bold</b>'] * 11)},last-cell\n"
    )
    many = made.dataset("many", 4)
    truth = {
        name: [replace(segment, label=f"class {name} {k}") for k, segment in enumerate(segments)]
        for name, segments in many.truth.items()
    }
    made.run(results, "outsider", [1, 2, 3, 4], replace(many, truth=truth), outside=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bench.reporting.html.report.gather", with_exhibits)
        return bench.write_report(pictures=4, results=results, mlflow=False)


@pytest.fixture(scope="module")
def tab():
    with browser_page() as page:
        yield page


@pytest.fixture
def page(tab, report):
    """The report. It may ask for no other file, and cause no message."""
    events = []
    listeners = {
        "request": lambda request: request.url.startswith(("data:", "file:")) or events.append(request.url),
        "console": lambda message: events.append(message.text),
        "pageerror": lambda error: events.append(error),
    }
    for name, listener in listeners.items():
        tab.on(name, listener)
    tab.emulate_media(media="null")
    tab.set_viewport_size({"width": 1200, "height": 900})
    show(tab, report)
    yield tab
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert events == []


def test_users_text_stays_text_and_all_pictures_load(page):
    lay_out_all(page)
    page.locator(".panel > summary").last.click()
    page.get_by_text("Table: groups").click()
    text = page.inner_text("body")
    assert all(name in text for name in (*LABELS[:6], "<b>bold</b>", "simulated data", "◊"))
    assert (page.title(), page.locator("b, i").count()) == ("bench report", 0)
    assert set(page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")) == {True}


def test_the_list_is_filtered_and_sorted_and_gives_a_command_that_works(page, tmp_path):
    from playwright.sync_api import expect

    page.get_by_role("link", name="mistakes").last.click()
    mistakes = page.locator(".mistakes").last
    expect(mistakes.get_by_role("status")).to_be_in_viewport()
    rows = mistakes.locator(".entry > summary")
    expect(rows).to_have_count(9)
    expect(mistakes.locator(".entry[open] img")).to_have_count(4)
    mistakes.get_by_label("Run").select_option("")
    expect(mistakes.get_by_role("status")).to_contain_text("all runs: 30. The first 15 are shown.")
    mistakes.get_by_text("Show more").click()
    expect(rows).to_have_count(30)
    mistakes.get_by_role("searchbox").fill("TAKE1")
    expect(rows).to_have_count(15)
    for first in ("frames 40 to 50", "frames 90 to 100"):
        mistakes.get_by_role("button", name="Time").click()
        expect(rows.first.locator(".time")).to_have_text(first)
    mistakes.get_by_label("True", exact=True).select_option("__proto__")
    expect(rows).to_have_count(3)
    rows.last.click()
    verb, run, recording, _, at = shlex.split(mistakes.locator("code").inner_text())[1:]
    explanation = bench.explain(run, recording, at, out=tmp_path / "page.html")
    assert (verb, explanation.segments[-1].judgement.true_label) == ("explain", "__proto__")
    show(page, explanation.path)
    expect(page.locator(".entry[open] .true").first).to_be_visible()
    assert "Say where it is with --data." in page.inner_text("body")


def test_timelines_set_the_methods_under_one_truth(page):
    from playwright.sync_api import expect

    page.locator(".timelines").scroll_into_view_if_needed()
    page.get_by_label("Show").select_option("take0")
    sides = page.locator(".timelines .side")
    expect(sides).to_have_count(4)
    sides.first.scroll_into_view_if_needed()  # The page draws a section only once it is in view.
    expect(sides.first).to_have_text("Truth", use_inner_text=True)
    truth, best = (page.locator(".timelines .band").nth(n).locator("span") for n in (0, 1))
    assert sum(a == b for a, b in zip(truth.all_inner_texts(), best.all_inner_texts(), strict=True)) == 7


def shown_labels(page):
    """Those that stand both in the timelines' legend and above the confusion matrix."""
    legend, matrix = page.locator(".timelines .legend").first, page.locator(".numbered").first
    in_legend = legend.locator("> span").all_text_contents()
    return {*in_legend} & {*matrix.locator("thead span").all_text_contents()}


def test_labels_that_are_not_latin_have_their_own_glyphs(page):
    if not (shutil.which("fc-list") and subprocess.check_output(["fc-list", ":lang=zh"])):
        pytest.skip("needs a Chinese font, such as fonts-wqy-microhei")
    assert shown_labels(page) >= {*CHINESE, "Резать"}
    assert len(set(page.evaluate(PIXELS_OF, [*CHINESE, 2 * IN_NO_FONT]))) == len(CHINESE) + 1


def test_a_character_without_a_font_is_spelled(page):
    assert "[U+10FFF0]" in shown_labels(page)
    assert page.locator("#no-font").is_visible()


def test_a_phone_shows_the_scores_and_legible_figures(page):
    from playwright.sync_api import expect

    lay_out_all(page)
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator(".panel > summary").last.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(SMALLEST_TEXT_PX) >= 11
    for table in page.locator("body > .table, section > .table").all():
        score = table.locator("tbody td:not(.words)").first.bounding_box()
        assert score["x"] + score["width"] <= 390
    for plot in page.locator(".plot img").all():
        expect(plot).to_have_js_property("naturalWidth", 555)  # Drawn anew for the phone, at 1.5 times 370.
    assert page.get_by_alt_text("The learned model chains").bounding_box()["width"] == 1200


def test_nothing_is_cut_off_on_a4(page, tmp_path):
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    if shutil.which("pdftotext"):
        printed = subprocess.check_output(["pdftotext", "-raw", tmp_path / "report.pdf", "-"], text=True)
        assert printed.count("Confusion matrix") == 4
        assert all(
            last in re.sub(r"\s", "", printed) for last in ("VerdictCPUsPeakMBAddedMB", "last-cell", "10015")
        )
        boxes = subprocess.check_output(["pdftotext", "-bbox", tmp_path / "report.pdf", "-"], text=True)
        top, bottom = re.search(r'yMin="(\S+)".*yMax="(\S+)">report<', boxes).groups()
        assert float(bottom) - float(top) >= TITLE_PT  # A browser shrinks all pages if anything is too wide.
    assert page.locator(".panel[open]").count() == 2
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_WIDTH_PX, "height": 1000})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".confusion:visible").count() == 4
    assert page.evaluate(CUT_OFF) == []
