"""Under SLURM's variables."""

import shutil

from toy import tiny_fit, write_toy


def test_a_requeued_jobs_leftover_checkpoint_is_never_loaded(lightning, tmp_path, monkeypatch):
    toy = write_toy(tmp_path / "toy")
    expected = lightning(*tiny_fit(toy, "clean"), "--json").json
    lightning(*tiny_fit(toy, "other", "--seed_everything=5", epochs=1))
    shutil.copy("other/checkpoints/last.ckpt", "hpc_ckpt_1.ckpt")
    job = dict.fromkeys(("NTASKS", "NTASKS_PER_NODE", "NNODES", "JOB_ID"), "1")
    for name, value in (job | dict.fromkeys(("PROCID", "LOCALID", "NODEID"), "0")).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert lightning(*tiny_fit(toy, "later"), "--json").json == expected
    assert lightning("test", "--run_dir", "clean", "--json").json.items() <= expected.items()
