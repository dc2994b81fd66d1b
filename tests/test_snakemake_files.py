"""The plan and the chart of a Snakemake run: where they may go, when they come, and what they show."""

import contextlib
import time

import psutil
import pytest
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ResourceSettings, SchedulingSettings
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_runs import runner
from snakemake_scheduler_plugin_jaxsched import SchedulerSettings

from jaxsched._plot import canvas

PLAN, GANTT = "--scheduler-jaxsched-plan", "--scheduler-jaxsched-gantt"
WORKFLOW = """
open("sheet.csv").read()
rule all:
    input: "out.csv", "folder", "list"
rule copy:
    input: "samples.csv"
    output: "out.csv", directory("folder")
    log: "log.json"
    benchmark: "benchmark.csv"
    shell: "exit 1"
checkpoint split:
    output: "list"
    shell: "exit 1"
rule plot:
    output: "{sample}.later.png"
    shell: "exit 1"
"""


@pytest.mark.parametrize(
    ("setting", "path", "cause"),
    [
        ("plan", "samples.csv", "is an input of rule copy"),
        ("plan", "here/out.csv", "is an (in|out)put of rule"),
        ("plan", "link.csv", "is an input of rule copy"),
        ("plan", "log.json", "is a log of rule copy"),
        ("plan", "benchmark.csv", "is the benchmark of rule copy"),
        ("plan", "sheet.csv", "exists, and is not known"),
        ("gantt", "folder/run.png", "lies in an output of rule copy"),
        ("gantt", "a.later.png", "rule plot may make it after a checkpoint"),
        ("gantt", "run.gif", "must end in one of"),
    ],
)
def test_a_file_of_the_workflow_is_refused_before_any_job(tmp_path, monkeypatch, setting, path, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name, text in {"Snakefile": WORKFLOW, "samples.csv": "a", "sheet.csv": "b"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link.csv").symlink_to("samples.csv")
    (tmp_path / "here").symlink_to(".")
    with SnakemakeApi() as api, pytest.raises(WorkflowError, match=cause):
        api.workflow(ResourceSettings(cores=1)).dag().execute_workflow(
            scheduling_settings=SchedulingSettings(scheduler="jaxsched"),
            scheduler_settings=SchedulerSettings(**{setting: path}),
        )
    assert (tmp_path / "samples.csv").read_text() + (tmp_path / "sheet.csv").read_text() == "ab"


@pytest.mark.slow
def test_our_own_plan_is_replaced_but_not_a_file_that_a_job_put_there(tmp_path):
    text = """
        rule NAME:
            output: "NAME"
            shell: "touch {output}"
    """
    for name in "first", "second":
        runner(tmp_path)(text.replace("NAME", name), "-c1", PLAN, "new/plan.csv")
        assert name in (tmp_path / "new/plan.csv").read_text()
    text = """
        rule third:
            shell: "echo mine > new/plan.csv"
    """
    log, _ = runner(tmp_path)(text, "-c1", PLAN, "new/plan.csv")
    assert (tmp_path / "new/plan.csv").read_text() == "mine\n"
    assert "plan.csv exists, and is not known" in log


@pytest.mark.slow
def test_the_chart_comes_after_the_exit_and_its_critical_path_goes_through_a_checkpoint(tmp_path):
    """The first job stops the writer, which Snakemake then must not wait for."""
    text = """
        import psutil
        def stop_writer():
            for child in psutil.Process().children():
                if "jaxsched._cli.plan_writer" in child.cmdline():
                    child.suspend()
                    open("writer", "w").write(str(child.pid))
        rule all:
            input: lambda wildcards: checkpoints.split.get().output[0] and "called", "aside"
        rule slow:
            output: "bam"
            run: stop_writer(); shell("sleep 1; touch {output}")
        checkpoint split:
            input: "bam"
            output: directory("chunks")
            shell: "mkdir {output}; touch {output}/1"
        rule call:
            input: "chunks/1"
            output: "called"
            shell: "sleep 0.5; touch {output}"
        rule aside:
            output: "aside"
            resources: mem_mb=1
            shell: "touch {output}"
    """
    try:
        log, _ = runner(tmp_path)(
            text, "-c4", "--force-use-threads", "--resources", "mem_mb=9", GANTT, "run.svg"
        )
        assert "run.svg is finished in the background" in log
        assert not (tmp_path / "run.svg").exists()
    finally:
        writer = psutil.Process(int((tmp_path / "writer").read_text()))
        writer.resume()
    with contextlib.suppress(psutil.NoSuchProcess):
        while writer.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    drawn = (tmp_path / "run.svg").read_text()
    # The legend has a patch of that colour too.
    assert drawn.lower().count(f"fill: {canvas.ORANGE.lower()}") == len(["slow", "split", "call", "all"]) + 1
    assert "mem_mb" in drawn
