"""The report, in headless Chromium."""

import csv
import os
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from support import Workspace

MARKUP = '=1+1 </script><img src=x onerror="window.ran=1"> <b>bold</b>'
LABEL = "<i>money</i>"
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="no Chromium on PATH"),
]


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, faults = browser.new_context(offline=True).new_page(), []
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda request: request.url.startswith(("file:", "blob:", "data:")) or faults.append(request.url)
        )
        yield page
        browser.close()
    assert faults == []


def test_mistakes_can_be_searched_filtered_and_saved_and_markup_stays_text(page, tmp_path, tiny_encoder):
    workspace = Workspace(tmp_path, tiny_encoder)
    for name in ("train", "test"):
        rows = pd.read_csv(tmp_path / f"data/{name}.csv", keep_default_na=False)
        rows["labels"] = rows.labels.str.replace("money", LABEL)
        rows.loc[0, ["premise", "labels"]] = MARKUP, f"{LABEL}|privacy|health" if name == "test" else ""
        rows.to_csv(tmp_path / f"data/{name}.csv", index=False)
    workspace.run("arguments")
    page.goto((tmp_path / "outputs/arguments/report.html").as_uri())

    scores = workspace.metrics("arguments", "scores")
    for measure in ("macro_f1", "rare_f1"):
        validation, test, _, baseline = page.locator(f"#scores tr:has(th:text-is('{measure}')) b").all_inner_texts()
        expected = [f"{own[measure]:.3f}" for own in (scores["validation"], scores, scores["baseline"])]
        assert [validation, test, baseline] == expected
    assert LABEL in page.inner_text("#labels") and LABEL in page.locator(".legendtext").all_text_contents()
    assert page.locator(".chart .main-svg").count() >= 6

    page.select_option("#label", LABEL)
    assert set(page.locator("#items td:nth-child(2)").all_inner_texts()) == {LABEL}
    page.select_option("#label", "")
    page.fill("#search", "ONERROR")
    assert set(page.locator("#items td.text").all_inner_texts()) == {MARKUP}
    assert page.evaluate("window.ran") is None and page.locator("img, #items b, #labels i").count() == 0

    with page.expect_download() as download:
        page.click("#save")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        saved = list(csv.DictReader(file))
    assert [row["text"] for row in saved] == [f"'{MARKUP}"] * page.locator("#items tr").count()


def test_documents_show_gold_and_predicted_marks_beside_a_heat_map(page, trained):
    page.goto((trained.root / "outputs/stories/report.html").as_uri())
    assert "in documents with several" in page.inner_text("#labels")
    page.click("#more")
    assert page.locator("article").count() == page.locator("article .heatmaplayer image").count() == 10
    line = next(line for line in trained.predictions("stories") if line["pairs"])
    page.fill("#search", line["id"])
    emotion, cause = line["pairs"][0]
    predicted = page.locator("article td:nth-child(4)").all_inner_texts()
    assert "emotion" in predicted[emotion - 1] and f"cause of {emotion}" in predicted[cause - 1]
