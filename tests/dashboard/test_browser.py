"""The pages in Chromium, against a real server."""

import json
from contextlib import ExitStack
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

import surefoot
from surefoot_apps.dashboard import Dashboard
from surefoot_service.server import Server
from tests.dashboard.browsing import drawn
from tests.dashboard.support import MARKUP, START, TABS, full_of_markup, new_study, results, walked
from tests.lab.support import new_credentials
from tests.processes import wait_until

pytestmark = pytest.mark.system
expect.set_options(timeout=30_000)

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "color_scheme": "dark"}


@pytest.fixture
def open_page(browser):
    """Opens pages that may log no error, but for those `expected`, and may fetch nothing from elsewhere."""
    problems = []
    with ExitStack() as stack:

        def start(url, expected=(), **options):
            def logged(message):
                if message.type in ("error", "warning") and not any(words in message.text for words in expected):
                    problems.append(message.text)

            own = ("/".join(url.split("/")[:3]) + "/", "data:")
            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.on("console", logged)
            page.on("pageerror", problems.append)
            page.on("dialog", problems.append)
            page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
            page.goto(url)
            return page

        yield start
    assert not problems


@pytest.fixture(scope="module")
def study(client):
    return walked(client, 60)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_every_view_draws(open_page, dashboard, study, device):
    page = open_page(dashboard.url, **device)
    page.get_by_role("link", name=study.name, exact=True).click()
    for tab, count in {"Overview": 1, "Parameters": 4, "Map": 3, "Model": 1, "Trials": 0}.items():
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page).to_have_title(f"{study.name} · {tab} · Surefoot")
        page.wait_for_load_state()
        assert drawn(page) == count
        assert fits(page)
    page.get_by_role("link", name="60", exact=True).click()
    expect(page.get_by_role("heading", name="Trial 60")).to_be_visible()
    assert fits(page)


def test_an_empty_page_fills_in_through_falls_to_a_recommendation(open_page, dashboard, client):
    study = new_study(client)
    page = open_page(dashboard.url_of(study))
    expect(page.get_by_text("No results yet")).to_be_visible()
    study.suggest().infeasible("fell")
    expect(page.get_by_text("Every trial so far has fallen")).to_be_visible()
    assert drawn(page) == 1
    study.suggest().report(0.4)
    expect(page.get_by_text("What should I run?")).to_be_visible()
    expect(page.locator("#progress .scatterlayer .point")).to_have_count(4)  # Fall, reading, estimate, star.


@pytest.mark.parametrize(("tab", "figure"), [("", "#progress"), ("/map?x=period&y=gain", "#map-figure-1")])
def test_an_update_keeps_zoom_scroll_and_focus(open_page, dashboard, client, tab, figure):
    def state():
        ranges = "({layout}) => [layout.xaxis.range, layout.yaxis.range, scrollY, document.activeElement.textContent]"
        return page.locator(figure).evaluate(ranges)

    study = walked(client)
    page = open_page(dashboard.url_of(study) + tab, viewport={"width": 1200, "height": 560})
    drawn(page)
    page.get_by_role("link", name="Model", exact=True).focus()
    page.evaluate("scrollTo(0, 130)")
    whole, box = state(), page.locator(f"{figure} .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 40, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + 200, box["y"] + 150, steps=3)
    page.mouse.up()
    wait_until(lambda: state()[0] != whole[0])
    zoomed = state()
    for trial_id, value in [(31, 0.2), (32, 1.05)]:
        study.add(surefoot.Result(START, value))
        shown = "({data}, id) => data.some(trace => trace.customdata?.includes(id))"
        wait_until(lambda: page.locator(figure).evaluate(shown, trial_id))  # noqa: B023 (called at once)
        assert state() == zoomed


def test_the_recommendation_is_copied_and_downloaded_exactly(open_page, dashboard, study):
    page = open_page(dashboard.url_of(study), permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy as JSON").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert json.loads(page.evaluate("navigator.clipboard.readText()")) == study.best().params
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert json.loads(download.value.path().read_text()) == study.best().params


def test_a_point_opens_its_trial(open_page, dashboard, study):
    page = open_page(dashboard.url_of(study))
    drawn(page)
    page.locator("#progress .scatterlayer .point").first.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("Trial 2: ")
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("heading", name="Trial 2", exact=True)).to_be_visible()


def test_a_result_is_entered_corrected_and_excluded_by_keyboard(open_page, dashboard, client):
    study = new_study(client)
    trial = study.suggest(worker="dog-1")
    page = open_page(dashboard.url_of(study) + "/trials", expected=["400"])
    expect(page.locator("#running")).to_contain_text("dog-1")
    for _ in range(8):  # Past the skip link, the brand and five tabs.
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    speed = page.get_by_label("speed (m/s)")
    speed.fill("fast")
    speed.press("Enter")
    expect(page.locator("#result output")).to_contain_text("speed is 'fast'")

    study.pause()
    expect(page.locator("header")).to_contain_text("paused")
    expect(speed).to_have_value("fast")
    expect(speed).to_be_focused()

    for value, button in [("120", "Save result"), ("1.2", "Save correction")]:
        speed.fill(value)
        with page.expect_navigation():
            page.get_by_role("button", name=button).press("Enter")
    with page.expect_navigation():
        page.get_by_role("button", name="Exclude").press("Enter")
    expect(page.locator("#history")).to_contain_text("120")
    stored = study.trial(trial.id)
    assert (stored.value, stored.excluded, stored.params) == (1.2, True, trial.params)


def test_a_form_keeps_its_text_when_the_robot_reports_first(open_page, dashboard, client):
    trial = new_study(client).suggest()
    page = open_page(f"{dashboard.url}/studies/{trial.study.id}/trials/1")
    page.get_by_label("Notes").fill("limped")
    trial.report(0.5)
    expect(page.get_by_role("heading", name="Correct it")).to_be_visible()
    expect(page.get_by_label("Notes")).to_have_value("limped")


def test_a_correction_keeps_quotes_in_names_and_line_breaks_in_reasons(open_page, dashboard, client):
    study = new_study(client, parameters={'lift "in"': surefoot.Float(0, 1)})
    study.add(surefoot.Result({'lift "in"': 0.5}, infeasible="servo 3\nover current"))
    page = open_page(f"{dashboard.url}/studies/{study.id}/trials/1")
    page.get_by_text("If other settings really ran").click()
    page.get_by_label('lift "in"').fill("0.125")
    page.get_by_role("button", name="Save correction").click()
    wait_until(lambda: study.trial(1).corrections)
    assert (study.trial(1).params, study.trial(1).reason) == ({'lift "in"': 0.125}, "servo 3\nover current")


def test_choices_end_up_in_the_address(open_page, dashboard, client):
    study = new_study(client, context={"floor": surefoot.Choice(["wood", "carpet"])})
    study.add(results(20, lambda rng: {"floor": "wood"}))
    page = open_page(dashboard.url_of(study))
    page.get_by_role("combobox", name="floor").select_option("carpet")
    with page.expect_navigation():
        page.get_by_role("button", name="Show for these").click()
    page.get_by_role("link", name="Map").click()
    page.wait_for_url("**/map?context.floor=carpet&x=period&y=*")
    page.get_by_role("combobox", name="Across").select_option("pattern")
    page.get_by_role("button", name="Show", exact=True).click()
    page.wait_for_url("**/map?x=pattern&y=*&context.floor=carpet")

    page.get_by_role("link", name="Trials").click()
    page.get_by_role("combobox", name="State").select_option("infeasible")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("#trials tbody tr")).to_have_count(len(study.trials("infeasible")))
    page.get_by_role("link", name="period").click()
    page.wait_for_url("**/trials?state=infeasible*sort=period")


def test_markup_stays_text_in_plots(open_page, dashboard, client, study):
    marked = full_of_markup(client)
    page = open_page(dashboard.url, **PHONE)
    for each in (marked, study):
        page.get_by_role("checkbox", name=f"Compare {each.name}", exact=True).check()
    with page.expect_navigation():
        page.get_by_role("button", name="Compare").click()
    assert drawn(page) == 2
    expect(page.locator(".legendtext").filter(has_text=marked.name[:30])).to_have_count(1)
    for tab in [*TABS, "/trials/1"]:
        page.goto(dashboard.url_of(marked) + tab)
        drawn(page)
        expect(page.locator("h1")).to_contain_text(MARKUP)
        assert page.locator('img[src="x"], svg a').count() == 0
        assert fits(page)


def test_a_lost_connection_is_announced_and_mends_itself(open_page, tmp_path):
    database = str(tmp_path / "surefoot.db")
    with Server(database, port=0, ray="off") as server, ExitStack() as stack:
        dashboard = stack.enter_context(Dashboard(server.address, port=0))
        client = stack.enter_context(surefoot.connect(server.address))
        study = walked(client, 5)
        page = open_page(dashboard.url_of(study), expected=["Failed to load resource"])
        banner = page.locator("#lost")
        server.stop()
        expect(banner).to_contain_text("The service does not answer")
        expect(page.get_by_text("What should I run?")).to_be_visible()
        late = open_page(dashboard.url_of(study), expected=["Failed to load resource"])
        expect(late.get_by_text("No connection to the service")).to_be_visible()

        with Server(database, port=int(server.address.rpartition(":")[2]), ray="off"):
            expect(banner).to_be_hidden()
            expect(late.get_by_text("What should I run?")).to_be_visible()
            stack.close()
            expect(banner).to_contain_text("The dashboard does not answer")


def test_signing_in_with_a_credentials_file_opens_the_shared_link(open_page, secure_server, tmp_path):
    credentials, file = new_credentials(secure_server, "dog-1"), tmp_path / "dog-1.json"
    file.write_text(json.dumps(asdict(credentials)))
    tls = secure_server.identity.certificate, secure_server.identity.key
    with (
        Dashboard(secure_server.address, port=0, credentials=file, tls=tls) as dashboard,
        surefoot.connect(secure_server.address, credentials=file) as client,
    ):
        page = open_page(dashboard.url_of(walked(client, 5)), expected=["401"], ignore_https_errors=True)
        page.get_by_label("Or a token").fill("made-up")
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("#login output")).to_contain_text("token")
        page.get_by_label("Credentials file").set_input_files(file)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text("What should I run?")).to_be_visible()
        assert page.evaluate("document.cookie") == ""
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        page.close()


def test_surefoot_serve_brings_the_dashboard(open_page, serve):
    process = serve()
    wait_until(lambda: process.dashboard_url in process.output)
    page = open_page(process.dashboard_url)
    expect(page.get_by_text("No studies yet")).to_be_visible()
    with surefoot.connect(process.address) as client:
        new_study(client, "first")
    expect(page.get_by_role("link", name="first")).to_be_visible()
    page.close()
