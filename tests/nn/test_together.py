"""Two real processes that each do a share."""

import multiprocessing
from datetime import timedelta
from unittest.mock import patch

import pytest
from torch import distributed

from lightning_gsir.errors import UserError
from lightning_gsir.nn.together import together


def do_shares(rank, folder):
    distributed.init_process_group("gloo", f"file://{folder}/meeting", timedelta(minutes=1), 2, rank)
    with patch.object(distributed, "new_group", wraps=distributed.new_group) as group, together(2):
        (folder / f"share-{rank}").touch()
    assert len(list(folder.glob("share-*"))) == 2 and group.call_args.kwargs["timeout"] >= timedelta(days=1)
    with pytest.raises(UserError, match="damaged"), together(2):
        if rank == 1:
            raise UserError("a.mp4: damaged")


def test_processes_wait_long_for_each_other_and_stop_together(tmp_path):
    processes = [multiprocessing.get_context("fork").Process(target=do_shares, args=(n, tmp_path)) for n in (0, 1)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(120)
        process.kill()
    assert [process.exitcode for process in processes] == [0, 0]
