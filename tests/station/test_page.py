import pandas as pd
import pytest

import fluxml
from fluxml.data.simulated.sensor import simulate
from fluxml.station.accounts import add_reader, add_station
from fluxml.station.model import LiveModel
from fluxml.station.replay import as_readings
from fluxml.station.server import create_app
from tests.station.feed import Gateway, at, serving

expect = pytest.importorskip("playwright.sync_api").expect


def test_range_averaging_and_download(page, roof):
    roof.post([at(60 * i, CO2=400 + i, WD=[350, 10][i % 2]) for i in range(120) if not 40 <= i < 80])
    page.goto(str(roof.client.base_url))
    co2, wind = (page.locator("figure").nth(i) for i in range(2))
    expect(page.locator(".heard")).to_contain_text("s ago")
    expect(co2.locator(".readout")).to_have_text("2025-06-01 01:55 · measured 517")
    assert co2.locator("path.measured").get_attribute("d").count("M") == 2  # no line across the outage

    page.select_option("#step", "600")
    page.fill("#start", "2025-06-01T00:10")
    page.fill("#end", "2025-06-01T00:30")
    expect(co2.locator(".readout")).to_have_text("2025-06-01 00:20 · measured 424.5")
    expect(wind.locator(".readout")).to_have_text("2025-06-01 00:20 · measured 0")
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == "roof.csv"
    assert pd.read_csv(download.value.path())["CO2"].tolist() == [414.5, 424.5]

    page.fill("#end", "2025-05-01T00:00")
    expect(page.locator("#problem")).to_contain_text("Put its start first")
    expect(page.locator("figure")).to_have_count(0)
    assert page.get_attribute("#download", "href") is None


def test_a_range_changes_only_by_typing_and_outlasts_a_reload(page, roof):
    roof.post([at(60 * i, PA=101325 + i) for i in range(60)])
    page.goto(str(roof.client.base_url))
    expect(page.locator(".station dd")).to_contain_text("101384")
    page.focus("#span")
    for _ in range(9):
        page.keyboard.press("Tab")
    expect(page.locator("#span")).to_have_value("86400")
    page.select_option("#step", "0")
    page.fill("#start", "2025-06-01T00:10")
    page.fill("#end", "2025-06-01T00:20")
    page.reload()
    expect(page.locator(".readout")).to_have_text("2025-06-01 00:19 · measured 101344")
    expect(page.locator("#start")).to_have_value("2025-06-01T00:10")


def test_a_slow_answer_leaves_no_other_stations_charts(page, engine, roof):
    roof.post(at(0, CO2=400))
    Gateway(roof.client, "field", add_station(engine, "field")).post(at(0, TA=20))
    page.goto(f"{roof.client.base_url}/#station=roof")
    expect(page.locator(".readout")).to_contain_text("measured 400")
    held = []
    page.route("**/api/series?station=field*", lambda route: held.append(route))
    page.get_by_text("field").click()
    expect(page.locator("#name")).to_have_text("field")
    expect(page.locator("figure")).to_have_count(0)
    expect(page.locator("#link")).to_have_text("Loading")
    while not held:
        page.wait_for_timeout(50)
    held[0].continue_()
    expect(page.locator(".readout")).to_contain_text("measured 20")
    expect(page.locator("#link")).to_have_text("Live")
    page.route("**/api/stations*", lambda route: route.fulfill(status=401, json={"detail": "no"}))
    expect(page.locator("#link")).to_contain_text("token was refused")


@pytest.mark.parametrize("size", [(1200, 900), (390, 844)])
def test_six_towers_leave_the_first_chart_on_the_screen(page, engine, client, size):
    for name in "ABCDEF":
        Gateway(client, name, add_station(engine, name)).post(at(0, **{f"TS_{i}": i for i in range(45)}))
    page.set_viewport_size(dict(zip(["width", "height"], size, strict=True)))
    page.goto(str(client.base_url))
    expect(page.locator("figure")).to_have_count(45)
    assert page.locator("svg").first.bounding_box()["y"] < size[1] - 100
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]


def test_the_estimate_comes_with_a_restart_and_follows_the_averaging(page, engine):
    fluxml.run("co2", models=["ridge"], analyses={}, track=False).save("model")
    token, record = add_station(engine, "roof"), simulate(days=1)
    with serving(create_app(engine, private=False)) as client:
        Gateway(client, "roof", token).post(
            as_readings(record.set_index(pd.DatetimeIndex(record.pop("time"))))
        )
        page.goto(str(client.base_url))
        expect(page.locator(".readout").first).to_contain_text("measured")
    with serving(create_app(engine, LiveModel.load("model"), private=False), client.base_url.port) as client:
        expect(page.locator("#model")).to_contain_text("training data was simulated")
        fine, hourly = (
            pd.DataFrame(Gateway(client, "roof", token).get("estimates", step=step).json()["targets"][0])
            for step in (0, 3600)
        )
        assert hourly["predicted"].tolist() == pytest.approx(
            fine["predicted"].groupby(fine.index // 12).mean().tolist()
        )
        page.select_option("#step", "3600")
        expect(page.locator(".modelled .readout")).to_contain_text("23:00 · measured")
        assert page.get_attribute("path.estimate", "d").count("L") == 23


def test_names_with_markup_stay_text(page, engine, roof):
    name = '<img src=x onerror="document.title=1">&amp;#=1'
    variables = ["</svg><script>document.title=1</script>", "=1+1", "__proto__", "{{7*7}}"]
    roof.post(at(0, CO2=400))
    Gateway(roof.client, name, add_station(engine, name)).post(at(0, **dict.fromkeys(variables, 1)))
    page.goto(str(roof.client.base_url))
    page.get_by_text(name).click()
    expect(page.locator("#name")).to_have_text(name)
    expect(page.locator("figcaption strong")).to_have_text(variables)
    expect(page.locator(".readout")).to_contain_text(["measured 1"] * 4)
    expect(page.locator("[aria-current=true] dt")).to_have_text(variables)
    assert page.locator("body img, body script").count() == 0 and page.title() == "Stations · fluxml"


def test_the_page_takes_a_token_and_outlives_a_restart(page, engine):
    token, reader = add_station(engine, "roof"), add_reader(engine, "lab")
    with page.context.browser.new_context(http_credentials={"username": "", "password": reader}) as context:
        page = context.new_page()
        with serving(create_app(engine)) as client:
            page.goto(str(client.base_url))
            expect(page.locator(".heard")).to_have_text("Never heard")
        expect(page.locator("#link")).to_contain_text("does not answer")
        with serving(create_app(engine), client.base_url.port) as client:
            Gateway(client, "roof", token).post(at(0, CO2=412))
            expect(page.locator(".readout")).to_contain_text("measured 412")


def test_the_docs_need_no_internet(page, client):
    page.goto(f"{client.base_url}/docs")
    expect(page.locator("h2").first).to_have_text("POST /api/readings")
