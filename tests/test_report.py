"""The page in a real browser, the reasons in words, and plans as workbooks."""

import datetime
import shutil

import numpy as np
import openpyxl
import pytest

import jaxsched as js

NASTY = "</script><img src=x onerror=\"document.title='taken'\">"


def workshop():
    """Each task of the late job waits for another cause."""
    problem = js.Problem.create(
        [[3, np.inf], [2, np.inf], [np.inf, 2], [np.inf, 1]],
        [("cut", "paint"), ("paint", "=dry")],
        task_names=[NASTY, "cut", "paint", "=dry"],
        processor_names=["saw", "booth"],
        job=["other", "desk", "desk", "desk"],
        job_due={"desk": 4, "other": 50},
        family=[None, None, "white", "black"],
        setups={"booth": {("white", "black"): 2}},
        closed={"booth": [(4, 7)]},
        timescale=js.Timescale("hours", "2027-01-08", "8-16", "Mon-Fri"),
    )
    return problem, js.evaluate(problem, [0, 0, 1, 1], [4, 3, 2, 1])


def test_each_wait_has_its_cause():
    problem, plan = workshop()
    [chain] = js.explain(problem, plan, objective="tardiness").chains
    assert (chain.name, chain.late) == ("desk", 8)
    assert [(one.task, one.start) for one in chain.waits] == [
        (NASTY, 0),
        ("cut", 3),
        ("paint", 7),
        ("=dry", 11),
    ]
    for wait, word in zip(chain.waits[1:], ["saw", "closed", "set"], strict=True):
        assert word in wait.cause
    assert [one.task for one in js.explain(problem, plan, task="cut").chains[0].waits] == [NASTY, "cut"]
    with pytest.raises(js.InputError, match="chair"):
        js.explain(problem, plan, job="chair")


@pytest.mark.parametrize("objective", ["tardiness", js.objectives.weighted_sum(tardiness=1, makespan=0.1)])
def test_a_solution_shows_itself_as_text_and_in_a_notebook(objective):
    solution = js.solve(workshop()[0], generations=1, objective=objective)
    assert isinstance(solution.optimal, bool) and "makespan=" in repr(solution)
    assert solution._repr_html_().startswith("<iframe sandbox") and NASTY not in solution._repr_html_()


def test_a_workbook_has_dates_and_text_and_reads_back(tmp_path):
    problem, plan = workshop()
    js.write(problem, tmp_path / "plan.xlsx", plan)
    cells = [
        cell for sheet in openpyxl.load_workbook(tmp_path / "plan.xlsx") for row in sheet for cell in row
    ]
    assert not [cell for cell in cells if cell.data_type == "f"]
    # Friday has 8 working hours, so the twelfth ends at noon on Monday.
    assert {"=dry", datetime.datetime(2027, 1, 11, 12)} <= {cell.value for cell in cells}
    assert js.read_schedule(tmp_path / "plan.xlsx", problem).start.tolist() == plan.start.tolist()


@pytest.fixture
def opened(tmp_path):
    """Opens a report in Chromium, which may fetch nothing and must meet no error."""
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("it needs Chromium")
    quiet = "background-networking", "component-update", "sync", "quic", "gpu"
    with api.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=[f"--disable-{one}" for one in quiet])
        page, faults = browser.new_page(offline=True), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))

        def show(problem, plan):
            js.write(problem, tmp_path / "report.html", plan)
            page.goto((tmp_path / "report.html").as_uri())
            return page

        yield show
        browser.close()
    assert not faults


def picture(page):
    return page.evaluate("() => document.getElementById('chart').toDataURL()")


@pytest.mark.slow
def test_the_page_answers_and_can_be_searched_hovered_and_printed(opened):
    page = opened(*workshop())
    assert "2027-01-11 12:00" in page.inner_text("#answer") and "1 job late" in page.inner_text("#answer")
    assert NASTY in page.inner_text("body") and page.title() != "taken" and not page.locator("img").count()

    area = page.locator("#chart").bounding_box()
    page.mouse.move(area["x"] + 160, area["y"] + 40)
    assert NASTY in page.inner_text("#tip")
    seen = [picture(page)]
    for act in (
        lambda: page.click("#in"),
        lambda: page.select_option("#rows", "activity"),
        lambda: page.select_option("#colour", "critical"),
        lambda: page.fill("#search", "paint"),
    ):
        act()
        seen.append(picture(page))
    assert len({*seen}) == len(seen) and "1" in page.inner_text("#found")
    assert page.pdf().startswith(b"%PDF")


@pytest.mark.slow
def test_ten_thousand_tasks_fit_5_mb_and_can_be_found(opened, tmp_path):
    problem = js.generators.layered(10_000, 64)
    names = [f"align_reads (sample {at:05})" for at in range(10_000)]
    problem = js.Problem.create(problem.times, problem.edges, task_names=names)
    page = opened(problem, js.solve(problem, method="heft"))
    assert (tmp_path / "report.html").stat().st_size < 5e6
    page.fill("#search", "sample 0999")
    assert "10" in page.inner_text("#found")
