"""New processes that start in a moment. They are forks of one that has imported Lightning, which takes seconds."""

import multiprocessing
import os
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

COMMAND = "import sys\nfrom lightning_gsir.cli.main import main\nsys.exit(main(sys.argv[1:]))"


def in_a_fork(script, *arguments):
    """Like `python -c script arguments`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["lightning.pytorch.cli"])
    with TemporaryDirectory() as folder:
        outputs = Path(folder, "out"), Path(folder, "err")
        process = context.Process(target=_run, args=(script, [*map(str, arguments)], dict(os.environ), outputs))
        process.start()
        process.join(timeout=600)
        process.kill()
        return CompletedProcess(arguments, process.exitcode, *(file.read_text() for file in outputs))


def _run(script, arguments, environment, outputs):
    for descriptor, file in enumerate(outputs, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    multiprocessing.set_start_method(None, force=True)  # so that its own workers start as a user's do
    sys.argv = ["-c", *arguments]
    exec(script, {"__name__": "__main__"})
