"""The HTML report, in headless Chromium."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from conftest import NASTY, ROOT
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, saved, tmp_path):
    """Opens the report of these files. Any message in the console, and any request, fails the test."""
    events = []
    page = browser.new_page()

    def opened(*files):
        saved.run("report", *files, "--html", tmp_path / "page.html")
        url = (tmp_path / "page.html").as_uri()
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error.stack))
        page.on("request", lambda request: request.url == url or events.append(request.url))
        page.goto(url)
        return page

    yield opened
    assert page.evaluate("window.hit") is None and "NaN" not in page.locator(
        "#roofline, #sweeps, #gate, body"
    ).first.evaluate("() => [...document.querySelectorAll('svg path')].map((path) => path.getAttribute('d')).join()")
    page.close()
    assert not events


def points_in(page, part):
    return sum(int(path.get_attribute("data-points")) for path in page.locator(f"{part} [data-points]").all())


def column(page, name):
    index = page.locator("#cases th").all_inner_texts().index(name)
    return page.locator(f"#cases tr.opens > td:nth-child({index + 1})").all_inner_texts()


def test_a_run_and_a_gate_are_drawn_in_full_with_names_as_text(show, saved):
    page = show("run.json", "gate.json")
    cases = saved.load("run.json")["cases"]
    assert points_in(page, "#roofline") == sum(case["time_us"] is not None for case in cases) == 9
    assert "DRAM" in page.locator("#roofline").inner_text() or "cache" in page.locator("#roofline").inner_text()
    assert points_in(page, "#sweeps figure:first-child") == 6
    assert points_in(page, "#gate") == 3
    assert "threshold +2%" in page.locator("#gate svg").text_content()
    assert page.locator("#cases tr.opens").count() == len(cases)
    assert "never written" in page.locator("#failures svg").text_content()
    assert "host-clock, warm cache" in page.locator("#machine").inner_text()
    for part in ("#cases", "#gate", "#failures"):
        assert NASTY in page.locator(part).inner_text()
    assert page.locator("img").count() == 0


def test_a_search_shows_its_progress_and_the_params_that_matter(show, saved, tmp_path):
    params = {NASTY: list(range(8)), "idle": list(range(4))}
    cache = {f"{a},{b}": {NASTY: a, "idle": b, "time": 1 + a + (a + b) % 4 / 10} for a in range(8) for b in range(4)}
    (tmp_path / "cache.json").write_text(
        json.dumps({"tune_params_keys": list(params), "tune_params": params, "cache": cache})
    )
    saved.run("tune", "--replay", tmp_path / "cache.json", "--json", tmp_path / "tuned.json")
    page = show(tmp_path / "tuned.json")
    assert f"{NASTY}=0,idle=0 at 1000 µs" in page.locator("#tuning").inner_text()
    tuning = json.loads((tmp_path / "tuned.json").read_text())["tuning"][0]
    assert points_in(page, "#tuning") == len(tuning["progress"])
    widths = [float(bar.get_attribute("width")) for bar in page.locator("#tuning rect[x]").all()]
    assert widths[0] > 400 and widths[1] == 0


def test_the_table_sorts_and_the_filter_reaches_the_charts(show):
    page = show("run.json")
    for descending in (False, True):
        page.get_by_role("button", name="median µs").click()
        cells = column(page, "median µs")
        times = [float(cell) for cell in cells[:9]]
        assert times == sorted(times, reverse=descending) and not any(cells[9:])
    page.get_by_label("Filter").fill("plain n=16")
    expect(page.locator("#cases tr.opens")).to_have_count(1)
    assert points_in(page, "#roofline") == 1
    page.get_by_label("Filter").fill("")
    page.get_by_label("Status").select_option("wrong")
    assert column(page, "status") == ["wrong"]


def test_a_row_of_an_h100_run_opens_to_its_samples_and_clock(show):
    file = ROOT / "tests/report/saved/h100.json"
    page = show(file)
    page.locator("#cases tr.opens").first.click()
    assert points_in(page, "tr.detail") == len(json.loads(file.read_text())["cases"][0]["samples_us"])
    assert "core 1980 MHz" in page.locator("tr.detail svg").text_content()


MISPLACED = """(charts) => charts.flatMap((chart) => {
  const frame = chart.getBoundingClientRect();
  const parts = [...chart.querySelectorAll('text:not([transform]), path:has(+ text):not([stroke]):not([data-points])')]
      .map((node) => ({text: node.textContent, box: node.getBoundingClientRect()}));
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  const outside = ({left, right}) => left < frame.left || right > frame.right;
  return parts.filter((a) => outside(a.box) || parts.some((b) => a !== b && meet(a.box, b.box))).map((a) => a.text);
})"""


@pytest.mark.parametrize("name", ["wgmma", "WM" * 50, "行列積" * 8], ids=["plain", "wide", "cjk"])
def test_no_text_of_a_chart_is_clipped_or_covered(show, saved, name):
    run, gate = saved.load("run.json"), saved.load("gate.json")
    for case in run["cases"]:
        case["benchmark"], case["kernel"] = name, name + case["kernel"][:2]
    for number, case in enumerate(gate["cases"]):
        case["id"] = f"{name}{number}"
    saved.write("wide-run.json", json.dumps(run))
    saved.write("wide-gate.json", json.dumps(gate))
    page = show("wide-run.json", "wide-gate.json")
    assert points_in(page, "#roofline") == 9 and points_in(page, "#gate") == 3
    assert page.locator("figure > svg").evaluate_all(MISPLACED) == []


def test_a_gpus_roofs_and_rates_are_in_teraflops(show):
    page = show(ROOT / "tests/report/saved/h100_gemm.json")
    texts = page.locator("#roofline svg text").all_text_contents()
    assert {"DRAM 3223 GB/s", "f32 65.92 TFLOP/s", "tensor bf16 971.0 TFLOP/s", "TFLOP/s"} <= set(texts)
    ticks = page.locator("#sweeps svg").first.locator("text[text-anchor=end]").all_text_contents()
    assert (ticks[0], ticks[-1]) == ("0", "800")


def test_the_menu_of_measures_sets_the_unit(show):
    chart = show(ROOT / "tests/report/saved/h100_gemm.json").locator("#sweeps figure").first
    for measure, unit in {"time": "µs", "bandwidth": "GB/s", "arithmetic": "TFLOP/s"}.items():
        chart.get_by_label("The measure").select_option(measure)
        expect(chart.locator("text[transform]")).to_have_text(unit)


LINES = """(cell) => {
  const lines = new Map();
  const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
  for (let node; node = texts.nextNode();) {
    node.data.split('').forEach((letter, i) => {
      const range = new Range();
      range.setStart(node, i);
      range.setEnd(node, i + 1);
      const {top} = range.getBoundingClientRect();
      lines.set(top, (lines.get(top) ?? '') + letter);
    });
  }
  return [...lines.values()];
}"""


def assert_wraps_between_parts(cell):
    lines = cell.evaluate(LINES)
    assert len(lines) > 1 and all(line.endswith(("/", ",")) for line in lines[:-1])


@pytest.mark.parametrize("kind", ["run", "gate"])
def test_an_id_wraps_between_its_parts(show, saved, kind):
    document = saved.load(f"{kind}.json")
    document["cases"] = [{**document["cases"][0], "id": "attention/pipelined/heads=32,keys=4096,width=128,T=bf16"}]
    saved.write("long-id.json", json.dumps(document))
    page = show("long-id.json")
    page.set_viewport_size({"width": 500, "height": 800})
    assert_wraps_between_parts(page.locator("tbody td").first)


def test_both_ids_of_an_offload_row_wrap_between_their_parts(show, saved):
    document = json.loads((ROOT / "tests/report/saved/h100_gemm.json").read_text())
    case = document["cases"][0]
    document["cases"] = [
        {**case, "offload": "device", "with_copies_us": 900},
        {**case, "offload": "host", "device": "cpu", "kernel": "blas", "id": case["id"].replace("wgmma", "blas")},
    ]
    saved.write("offload.json", json.dumps(document))
    page = show("offload.json")
    page.set_viewport_size({"width": 500, "height": 800})
    for index in (0, 2):
        assert_wraps_between_parts(page.locator("#offload tbody td").nth(index))


def test_a_saved_chart_stands_alone(show):
    page = show("run.json")
    with page.expect_download() as download:
        page.locator("#roofline").get_by_role("button", name="Save SVG").click()
    text = download.value.path().read_text()
    assert ElementTree.fromstring(text).tag == "{http://www.w3.org/2000/svg}svg"
    assert "var(" not in text and "twice/plain" in text


def test_it_follows_the_theme_and_prints_light(show):
    page = show("gate.json")
    body = page.locator("body")
    expect(body).to_have_css("color", "rgb(27, 31, 36)")
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("color", "rgb(230, 237, 243)")
    page.emulate_media(media="print")
    expect(body).to_have_css("color", "rgb(27, 31, 36)")


def test_a_long_table_grows_on_request_and_every_case_is_on_the_roofline(show, saved):
    document = saved.load("run.json")
    case = document["cases"][0]
    document["cases"] = [{**case, "id": f"many/k/m={m}", "params": {"m": m}, "axes": ["m"]} for m in range(1, 501)]
    saved.write("many.json", json.dumps(document))
    page = show("many.json")
    assert points_in(page, "#roofline") == 500
    assert page.locator("#cases tr.opens").count() == 200
    page.locator("#cases").get_by_role("button", name="Show more").click()
    assert page.locator("#cases tr.opens").count() == 400


@pytest.mark.parametrize(
    "cases",
    [
        [],
        [{"id": "a", "status": "ok", "time_us": {"median": 0}, "samples_us": [0, 0]}],
        [{"id": "a", "verdict": "NOISY", "delta": 0}],
    ],
)
def test_it_opens_on_the_least_that_a_file_may_hold(show, saved, cases):
    saved.write("least.json", json.dumps({"schema": 1, "cases": cases}))
    page = show("least.json")
    for row in page.locator("tr.opens").all():
        row.click()
    assert page.locator("tbody > tr:not(.detail)").count() == len(cases)


def test_an_explanation_has_its_source_as_text_and_its_memory_levels(show, explained, tmp_path):
    results = explained.load("why.json")
    case = results["cases"][0]
    made_up = {"time_us": 1, "dram_read_bytes": 3 * case["bytes"], "utilisation": {"dram": 0.4}}
    case["profile"]["kernels"][0]["counters"] = made_up
    (tmp_path / "why.json").write_text(json.dumps(results))
    page = show(tmp_path / "why.json")
    assert "not-vectorised at k.cpp:2" in page.locator("#explanations ol").inner_text()
    assert page.locator("#explanations tr.found td.code").inner_text().endswith(NASTY)
    assert page.locator("#explanations .levels tr").last.inner_text().split()[-2:] == ["3.00×", "40%"]
