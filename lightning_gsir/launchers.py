"""A process and what started it: torchrun, SLURM, or a pool of our own."""

import os
import threading
from multiprocessing import parent_process
from typing import NamedTuple


class Launch(NamedTuple):
    """This process, as one of several that were started with the same command."""

    launcher: str  # `torchrun` or `srun`
    rank: int
    local_rank: int  # among those on its node
    processes: int
    nodes: int


def launch() -> Launch | None:
    """None for a process that is alone, or that Lightning started."""
    if {"RANK", "LOCAL_RANK"} <= os.environ.keys():  # torchrun may itself be a task of srun
        processes = _number("WORLD_SIZE", 1)
        nodes = _number("GROUP_WORLD_SIZE", processes // _number("LOCAL_WORLD_SIZE", processes))
        found = Launch("torchrun", _number("RANK"), _number("LOCAL_RANK"), processes, nodes)
    elif _is_task_of_srun():
        rank, local_rank = _number("SLURM_PROCID"), _number("SLURM_LOCALID")
        found = Launch("srun", rank, local_rank, _number("SLURM_NTASKS", 1), _number("SLURM_NNODES", 1))
    else:
        return None
    return found if found.processes > 1 else None


def _is_task_of_srun() -> bool:
    """A batch script and an interactive shell have the job's number of tasks too, though each is one process."""
    is_script = os.environ.get("ENVIRONMENT") == "BATCH" and "SLURM_STEP_ID" not in os.environ
    is_shell = "SLURM_PTY_PORT" in os.environ or os.environ.get("SLURM_JOB_NAME") in ("bash", "interactive")
    return "SLURM_PROCID" in os.environ and not (is_script or is_shell)


def slurm_job() -> str | None:
    """The job's id, which it keeps when it is requeued."""
    return os.environ.get("SLURM_JOB_ID")


def was_requeued() -> bool:
    return _number("SLURM_RESTART_COUNT") > 0


def cores_under_torchrun() -> int:
    """This process's share of the node's cores; 0 elsewhere. torchrun leaves torch with one thread."""
    if "LOCAL_WORLD_SIZE" not in os.environ:
        return 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores // _number("LOCAL_WORLD_SIZE")


def end_with_parent() -> None:
    """For a pool's worker. If its parent were killed, it would hold its device for ever."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _number(name: str, default: int = 0) -> int:
    return int(os.environ.get(name) or default)
