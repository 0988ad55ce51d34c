"""The tasks that srun started, as a plugin for a trainer."""

from lightning.pytorch.plugins.environments import SLURMEnvironment


class SrunTasks(SLURMEnvironment):
    """Lightning's own insists on `--ntasks-per-node`, though `--ntasks` says as much."""

    @staticmethod
    def _validate_srun_variables() -> None:
        pass
