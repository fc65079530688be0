import pandas as pd
import pytest

from fluxml.station.accounts import add_reader, add_station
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
