"""Prices in a platform file, `solve --deadline` and `pareto`, run as a user runs them."""

import json
import pathlib

import pytest

CLOUD = """
[[machines]]
name = "desk"
power = "100 W"

[[machines]]
name = "cloud"
count = 2
speed = 4
rent = "$2/h"
billing_period = "1 h"
"""
JOBS = "jobs.csv", "--platform", "cloud.toml", "--generations", "8"


@pytest.fixture(autouse=True)
def files(run):
    """Each job takes four hours at the desk, or one in the cloud for two dollars."""
    pathlib.Path("cloud.toml").write_text(CLOUD)
    pathlib.Path("jobs.csv").write_text("name,duration (min),depends on\na,240,\nb,240,\nc,240,a\n")


def test_a_deadline_with_a_unit_gives_the_cheapest_plan_in_time(run):
    status, out, _ = run("solve", *JOBS, "--deadline", "4 h", "--json")
    plan = json.loads(out)
    assert (status, plan["makespan"], plan["energy"]) == (0, 4 * 3600, 100 * 4 * 3600)
    assert plan["cost"] == pytest.approx(4)


def test_the_summary_of_a_budget_gives_cost_and_energy(run):
    lines = dict(
        line.split(maxsplit=1) for line in run("solve", *JOBS, "--budget", "0")[1].splitlines() if line
    )
    assert (lines["cost"], lines["energy"]) == ("0", "1.2 kWh")


def test_a_deadline_out_of_reach_exits_with_2(run):
    status, _, err = run("solve", *JOBS, "--deadline", "1 h")
    assert status == 2 and "3600 seconds after the deadline" in err


@pytest.mark.slow
def test_pareto_prints_the_front_and_saves_the_chosen_plan(run):
    status, out, _ = run("pareto", *JOBS, "--json", "--budget", "4", "-o", "plan.csv", "--plot", "front.svg")
    points = [(p["makespan"] / 3600, round(p["cost"], 6)) for p in json.loads(out)["points"]]
    assert (status, points) == (0, [(2, 6), (4, 4), (8, 2), (12, 0)])
    assert "makespan 4 h" in run("check", *JOBS[:3], "plan.csv")[1]
    assert pathlib.Path("front.svg").exists()
    assert "chosen" in run("pareto", *JOBS, "--pick", "-1")[1].splitlines()[4]
    status, out, err = run("pareto", *JOBS, "--pick", "9", "-o", "none.csv", "--plot", "all.svg")
    assert (status, "4 plans" in out, "no row 9" in err) == (2, True, True)
    assert pathlib.Path("all.svg").exists() and not pathlib.Path("none.csv").exists()


def test_pareto_needs_to_know_which_plan_to_save(run):
    status, _, err = run("pareto", *JOBS, "-o", "plan.csv")
    assert status == 2 and "--pick" in err
