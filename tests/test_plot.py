"""The charts show the schedule's own numbers and the user's own text."""

import itertools
from xml.etree import ElementTree

import numpy as np
import pytest
from samples import plan

import jaxsched as js
from jaxsched._timing.waits import critical_path

NAMES = ["=1+1", 'a"b', "$x$", "[red]", "<&\x00"]
PROBLEM = js.Problem.create(
    np.full((5, 2), 2.0), [(0, 2, 1), (0, 1, 1)], task_names=NAMES, processor_names=["$p$", "_q"], name="$t$"
)
# Task 2 waits for its data, and task 3 for task 2's processor.
PLAN = plan(PROBLEM, [0, 0, 1, 1, 1], [0, 2, 3, 5, 0])


def test_the_critical_path_follows_data_and_processors():
    assert critical_path(PROBLEM, PLAN) == [0, 2, 3]


def test_bars_are_where_the_tasks_are_with_the_critical_ones_apart():
    others, critical, _ = js.plot_gantt(PROBLEM, PLAN).axes[0].collections

    def bars(collection):
        boxes = [path.get_extents() for path in collection.get_paths()]
        return sorted((box.x0, box.x1, round((box.y0 + box.y1) / 2)) for box in boxes)

    assert (bars(critical), bars(others)) == ([(0, 2, 0), (3, 5, 1), (5, 7, 1)], [(0, 2, 1), (2, 4, 0)])


def test_names_stay_text(tmp_path):
    js.plot_gantt(PROBLEM, PLAN, tmp_path / "gantt.svg")
    js.plot_graph(PROBLEM, tmp_path / "graph.svg")
    for name, more in ("gantt.svg", {"$p$", "_q"}), ("graph.svg", set()):
        texts = {element.text for element in ElementTree.parse(tmp_path / name).findall(".//{*}text")}
        assert {*NAMES[:4], r"<&\x00", *more} <= texts
        assert any(text.startswith("$t$: ") for text in texts)


def test_no_labels_overlap_with_2000_tasks_on_200_processors():
    problem = js.Problem.create(np.ones((2000, 200)))
    figure = js.plot_gantt(problem, plan(problem, np.arange(2000) % 200, np.arange(2000) // 200))
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert len(boxes) > 20
    assert not any(one.overlaps(other) for one, other in itertools.pairwise(boxes))
    assert not figure.axes[0].texts


def test_the_graph_has_children_below_their_parents():
    rows = {text.get_text(): text.get_position()[1] for text in js.plot_graph(PROBLEM).axes[0].texts}
    assert [rows[name] for name in NAMES[:4]] == [0, 1, 1, 0]


def test_convergence_draws_the_history():
    [line] = js.plot_convergence(js.Result(PLAN, 7.0, 3, np.array([9.0, 8.0, 7.0]))).axes[0].lines
    assert line.get_xydata().tolist() == [[1, 9], [2, 8], [3, 7]]


def test_a_schedule_of_another_problem_is_refused():
    with pytest.raises(js.InputError, match="not one schedule of 1 tasks"):
        js.plot_gantt(js.Problem.create([[1.0]]), PLAN)


@pytest.mark.parametrize(("last_parent", "by_job"), [(2, True), (1, False)])
def test_a_shop_has_a_colour_a_job(last_parent, by_job):
    names = ["a/1", "a/2", "b/1", "b/2"]
    problem = js.Problem.create(np.ones((4, 2)), [(0, 1, 0), (last_parent, 3, 0)], task_names=names)
    start = np.array([0, 1, 2, 3.0])
    plan = js.Schedule(np.zeros(4, int), start, start + 1, np.arange(4), 4.0)
    critical = js.plot_gantt(problem, plan).axes[0].collections[1]
    colours = [tuple(colour) for colour in np.broadcast_to(critical.get_facecolor(), (4, 4))]
    assert colours[0] == colours[1] and colours[2] == colours[3]
    assert (colours[1] != colours[2]) == by_job
