"""`snakemake --scheduler jaxsched`. Snakemake imports each top-level package so named, on every run."""

import dataclasses
import math
import pathlib
from typing import Any, Optional

from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_scheduler_plugins.base import SchedulerBase
from snakemake_interface_scheduler_plugins.settings import SchedulerSettingsBase

__all__ = ["Scheduler", "SchedulerSettings"]


@dataclasses.dataclass
class SchedulerSettings(SchedulerSettingsBase):
    """Snakemake makes an option of each, and understands only `Optional`."""

    plan: Optional[pathlib.Path] = dataclasses.field(  # noqa: UP045
        default=None, metadata={"help": "Keep the plan in this file: .json, .csv or .trace.json."}
    )
    gantt: Optional[pathlib.Path] = dataclasses.field(  # noqa: UP045
        default=None, metadata={"help": "Keep the plan's Gantt chart in this file: .png, .svg or .pdf."}
    )
    storage: Optional[str] = dataclasses.field(  # noqa: UP045
        default=None, metadata={"help": "The most that temp() files may take at once, such as 500GB."}
    )


class Scheduler(SchedulerBase):
    """After any failure of ours, Snakemake's greedy scheduler chooses, unless it might fill the disk."""

    def __post_init__(self) -> None:
        from jaxsched._apps.engines.snakemake import destinations
        from jaxsched._model.byte_sizes import size_in
        from jaxsched._model.errors import InputError

        self._selector: Any = None
        self._failed = False
        given = {name: getattr(self.settings, name, None) for name in ("plan", "gantt")}
        try:
            self._files = destinations.checked(self.dag, given)
        except InputError as error:
            raise WorkflowError(str(error)) from None
        limit = getattr(self.settings, "storage", None)
        if (storage := math.inf if limit is None else size_in(limit)) is None:
            raise WorkflowError(f"--scheduler-jaxsched-storage is {limit!r}, but must read like 500GB")
        self._storage = storage
        # Snakemake hands this setting on to the jobs that it spawns, on nodes where we may not be installed.
        workflow = self.dag.workflow  # type: ignore[attr-defined]
        workflow.scheduling_settings = dataclasses.replace(workflow.scheduling_settings, scheduler="greedy")

    def select_jobs(
        self, selectable_jobs: Any, remaining_jobs: Any, available_resources: Any, input_sizes: Any
    ) -> Any:
        if self._failed:
            return None
        try:
            if self._selector is None:
                from jaxsched._apps.engines.snakemake.selector import Selector

                self._selector = Selector(
                    self.dag, self.logger, available_resources, self._files, self._storage
                )
            return self._selector.select(selectable_jobs, remaining_jobs, available_resources)
        except Exception as error:
            self._failed = True
            if self._selector:
                self._selector.abandon()
            if self._storage < math.inf:
                raise WorkflowError(f"jaxsched stops the run: {error}") from None
            self.logger.warning(f"jaxsched failed, so Snakemake's own scheduler takes over: {error!r}")
            return None
