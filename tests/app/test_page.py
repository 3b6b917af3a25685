import json
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

import kbqa

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on the PATH")
HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def page(sample_model, model, tmp_path_factory):
    path = shutil.copytree(sample_model, tmp_path_factory.mktemp("page") / "model")
    born = model.ask("Where was Albert Einstein born?").relation.id
    people = [HOSTILE, *(f"Resident {number}" for number in range(22))]
    kbqa.add(path, [{"head": person, "relation": born, "tail": "Ulm"} for person in people])
    command = [sys.executable, "-m", "kbqa", "serve", path, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=CHROMIUM)
            opened = browser.new_page(viewport={"width": 360, "height": 740})
            opened.goto(json.loads(server.stdout.readline())["url"])
            yield opened
        finally:
            server.terminate()


def ask(page, question):
    page.get_by_label("Your question").fill(question)
    page.keyboard.press("Enter")
    expect(page.locator("#asked")).to_have_text(question)


def test_an_example_is_answered_with_its_mention_and_drawing(page):
    page.locator("#examples button").first.click()
    expect(page.locator("#status")).to_have_text("Found in the graph")
    expect(page.locator("mark")).to_have_count(1)
    expect(page.locator("svg .subject")).to_have_count(1)


def test_paging_by_keyboard_on_a_phone_keeps_names_as_text(page):
    ask(page, "Who was born in Ulm?")
    expect(page.locator("#answers li").nth(1)).to_have_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    page.locator("#next").focus()
    for shown in ("11–20 of 24", "21–24 of 24"):
        page.keyboard.press("Enter")
        expect(page.locator("#range")).to_have_text(shown)


def test_an_inferred_answer_looks_different_and_another_reading_is_a_click_away(page, model):
    found = model.ask("Where was Albert Einstein born?").to_dict()
    guess = [{"id": "Rome", "name": "Rome", "probability": 0.6}]
    reply = found | {"status": "inferred", "answers": guess, "alternatives": [found]}
    page.route("**/ask", lambda route: route.fulfill(json=reply), times=1)
    ask(page, found["question"])
    expect(page.locator("#status")).to_have_text("Inferred, not a fact")
    expect(page.locator("#result")).to_have_css("border-style", "dashed")
    page.locator("#alternatives button").click()
    expect(page.locator("#answers")).to_have_text("Ulm")
    expect(page.locator("#result")).to_have_css("border-style", "solid")
