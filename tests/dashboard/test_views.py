"""Each page says what the API says."""

import csv
import io
from dataclasses import replace

import pytest

import surefoot
from tests.dashboard.support import (
    MARKUP,
    START,
    TABS,
    figures_in,
    full_of_markup,
    listed_ids,
    new_study,
    results,
    series,
    text_of,
    walked,
)


@pytest.fixture(scope="module")
def study(client):
    return walked(client, 60, budget=80)


def test_overview_shows_the_recommendation_and_every_result(web, study):
    page, best = web.get(f"/studies/{study.id}"), study.best()
    text, progress = text_of(page), figures_in(page)["progress"]
    assert f"period (s) {best.params['period']:.3f} {best.highest_reading.params['period']:.3f}" in text
    assert "Budget used 60 of 80" in text
    assert series(progress, "Measured")["y"] == [trial.value for trial in study.trials("completed")]
    assert series(progress, "Fell")["x"] == [trial.id for trial in study.trials("infeasible")]
    assert series(progress, "Recommended")["x"] == [best.trial_id]


def test_slices_pass_through_the_recommendation(web, study):
    figures, best = figures_in(web.get(f"/studies/{study.id}/parameters")), study.best()
    band, curve, risk, star = figures["slice-figure-1"]["data"]
    predicted = study.predict([best.params | {"period": period} for period in curve["x"]])
    assert curve["y"] == pytest.approx([each.mean for each in predicted])
    assert band["y"][: len(predicted)] == pytest.approx([each.low for each in predicted])
    assert risk["y"][-1] > 0.5 > risk["y"][0]
    assert star["x"][0] == best.params["period"] in curve["x"]
    assert figures["slice-figure-3"]["data"][1]["x"] == list(range(1, 16, 2))


def test_map_has_its_axes_the_right_way_round(web, study):
    figures = figures_in(web.get(f"/studies/{study.id}/map?x=window&y=period"))
    reward, risk = (figures[f"map-figure-{index}"]["data"][0] for index in (1, 2))
    corner = study.best().params | {"window": reward["x"][1], "period": reward["y"][-1]}
    [predicted] = study.predict([corner])
    assert reward["z"][-1][1] == pytest.approx(predicted.mean)
    assert risk["z"][-1][1] == pytest.approx(1 - predicted.p_feasible)


def test_model_page_plots_each_left_out_result(web, study):
    page, diagnostics = web.get(f"/studies/{study.id}/model"), study.diagnostics()
    _, inside, outside = figures_in(page)["left-out"]["data"]
    assert sorted(inside["x"] + outside["x"]) == sorted(each.measured for each in diagnostics.left_out)
    assert len(inside["x"]) / len(diagnostics.left_out) == pytest.approx(diagnostics.coverage)
    assert diagnostics.fitted_on in text_of(page)


def test_table_sorts_filters_and_pages(web, study):
    def ids(**query):
        return listed_ids(web.get(f"/studies/{study.id}/trials", params=query))

    assert ids() + ids(page=2) == list(range(60, 0, -1))
    assert ids(page=99) == ids(page=2)
    short = [trial for trial in study.trials() if trial.params["period"] <= 0.5 and trial.id > 9]
    expected = [trial.id for trial in sorted(short, key=lambda trial: trial.value)]
    assert ids(where="period <= 0.5; id > 9", sort="value", order="ascending") == expected
    assert ids(state="infeasible", order="ascending") == [trial.id for trial in study.trials("infeasible")]
    assert "peroid" in text_of(web.get(f"/studies/{study.id}/trials", params={"where": "peroid < 1"}))


def test_csv_holds_every_page_and_obeys_filters(web, study):
    def ids(query):
        return [int(row["trial"]) for row in csv.DictReader(io.StringIO(web.get(address + query).text))]

    address = f"/studies/{study.id}/trials.csv"
    assert ids("") == list(range(1, 61))
    assert ids("?state=infeasible") == [trial.id for trial in study.trials("infeasible")]
    assert web.get(address + "?where=nonsense").status_code == 400


def test_comparison_keeps_unlike_objectives_apart(web, client, study):
    others = [walked(client, 8), walked(client, 8, minimize="power", unit="W"), new_study(client)]
    figures = figures_in(web.get("/compare", params={"study": [each.id for each in [study, *others]]}))
    names = [[trace["name"] for trace in figure["data"]] for figure in figures.values()]
    assert names == [[study.name, others[0].name], [others[1].name]]
    assert figures["compare-1"]["data"][0]["y"][-1] == pytest.approx(study.progress().steps[-1][1])


@pytest.mark.parametrize("tab", TABS)
def test_empty_and_fallen_studies_explain_themselves(web, client, tab):
    study = new_study(client)
    assert "No results yet" in text_of(web.get(f"/studies/{study.id}{tab}"))
    study.suggest().infeasible("slipped")
    expected = "slipped" if tab == "/trials" else "Every trial so far has fallen"
    assert expected in text_of(web.get(f"/studies/{study.id}{tab}"))


def test_warns_only_of_a_best_on_a_true_bound(web, client):
    parameters = {"lift": surefoot.Float(0, 1, step=0.3), "phase": surefoot.Float(0, 1, periodic=True)}
    study = new_study(client, parameters=parameters)
    study.add(surefoot.Result({"lift": lift, "phase": 0}, lift) for lift in (0, 0.3, 0.6, 0.9))
    assert "On a bound: lift (upper)." in text_of(web.get(f"/studies/{study.id}"))
    study.edit(parameters={"lift": surefoot.Float(0, 3, step=0.3)})
    assert "On a bound" not in text_of(web.get(f"/studies/{study.id}"))


def test_one_dreadful_reading_does_not_flatten_the_plot(web, client):
    study = walked(client, 20)
    study.add(surefoot.Result(START, -1e50))
    page = web.get(f"/studies/{study.id}")
    assert figures_in(page)["progress"]["layout"]["yaxis"]["autorangeoptions"]["minallowed"] > 0
    assert "Off the scale: 1 very bad reading" in text_of(page)


def test_wear_shows(web, client):
    worn = new_study(client, drift=True)
    worn.add(
        replace(each, value=each.value["speed"] - 0.01 * index) for index, each in enumerate(results(80)) if each.value
    )
    worn.refit()
    assert worn.diagnostics().changes_gradually
    page = text_of(web.get(f"/studies/{worn.id}"))
    assert "Results are changing gradually" in page
    assert "No change has been noticed" not in page


def test_limits_care_context_drift_and_head_start_all_show(web, client, study):
    context = {"payload": surefoot.Float(0, 5, unit="kg")}
    options = {"limits": ["20 >= power"], "start": START, "max_risk": 0.03, "drift": True, "learn_from": [study.name]}
    rich = new_study(client, context=context, **options)
    rich.add(results(15, lambda rng: {"payload": rng.uniform(0, 5)}))
    page = web.get(f"/studies/{rich.id}?context.payload=4.5")
    for words in ["20 >= power", "Expected power", "Accepts a 3% chance", "Drift", f"{study.name}, which agrees"]:
        assert words in text_of(page)
    star = series(figures_in(page)["progress"], "Recommended")
    assert star["y"] == pytest.approx([rich.best(context={"payload": 4.5}).mean], abs=1e-9)
    assert f'href="/studies/{rich.id}/map?context.payload=4.5"' in page.text
    assert "Chance of breaking a limit" in text_of(web.get(f"/studies/{rich.id}/map"))
    assert "payload is 'heavy'" in text_of(web.get(f"/studies/{rich.id}?context.payload=heavy"))


def test_nothing_is_recommended_when_no_trial_meets_the_limits(web, client):
    study = walked(client, 10, limits=["power <= 1"])
    text = text_of(web.get(f"/studies/{study.id}"))
    assert "No answer yet" in text and "What should I run?" not in text
    assert "away from the best reading" in text_of(web.get(f"/studies/{study.id}/parameters"))


def test_every_parameter_of_a_wide_study_has_a_slice(web, client):
    study = new_study(client, parameters={f"p{index}": surefoot.Float(0, 1) for index in range(30)})
    study.suggest().report(0.0)
    counts = [len(figures_in(web.get(f"/studies/{study.id}/parameters?page={page}"))) for page in (1, 2)]
    assert counts == [24, 6]


def test_markup_stays_text(web, client):
    study = full_of_markup(client)
    for tail in [*TABS, "/trials/1", "/trials/5"]:
        page = web.get(f"/studies/{study.id}{tail}")
        assert MARKUP in text_of(page)
        assert "<img src=x" not in page.text
        assert "<a href" not in str(figures_in(page)) and "<b>" not in str(figures_in(page))


@pytest.mark.parametrize(
    ("tail", "status"),
    [("x", 404), ("/none", 404), ("/trials/999", 404), ("/trials/" + "9" * 30, 400), ("/trials?page=0", 400)],
)
def test_wrong_addresses_get_a_page_that_says_so(web, study, tail, status):
    page = web.get(f"/studies/{study.id}{tail}")
    assert page.status_code == status
    assert "Go to the list of studies" in text_of(page)


def test_a_deleted_study_is_gone_even_from_an_open_page(web, client):
    study = new_study(client)
    etag = web.get(f"/studies/{study.id}").headers["etag"]
    assert web.get(f"/studies/{study.id}", headers={"If-None-Match": etag}).status_code == 304
    study.delete()
    assert "was deleted" in text_of(web.get(f"/studies/{study.id}", headers={"If-None-Match": etag}))
