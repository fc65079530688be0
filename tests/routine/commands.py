"""Running the command line many times: each command is a fork of a process that has imported the libraries."""

import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["fluxml.cli", "fluxml.api.commands", "fluxml.studies.sweep", "fluxml.studies.monitoring", "lightgbm"]
)
_numbers = count()


@dataclass
class Started:
    words: list[str]
    process: multiprocessing.Process
    log: Path

    def kill(self, with_helpers):
        """Returns the processes that it had started."""
        helpers = []
        with suppress(psutil.NoSuchProcess):
            command = psutil.Process(self.process.pid)
            helpers = command.children(recursive=True)
            for each in [command, *helpers] if with_helpers else [command]:
                each.kill()
        return helpers

    def wait(self):
        """Its status, and all that it has printed."""
        self.process.join(300)
        assert self.process.exitcode is not None, f"{self.words} hangs"
        return self.process.exitcode, self.log.read_text() if self.log.exists() else ""


def start(*words, dies_at_move=None, **environment):
    """With `dies_at_move`, the command is killed just before it renames a file for that many-th time."""
    Path("logs").mkdir(exist_ok=True)
    words, log = list(map(str, words)), Path("logs", f"{next(_numbers)}.txt").absolute()
    process = FORKS.Process(target=_command, args=[words, log, dict(os.environ) | environment, dies_at_move])
    process.start()
    return Started(words, process, log)


def command(*words, status=0, **environment):
    found, printed = start(*words, **environment).wait()
    assert found == status and "Traceback" not in printed, printed
    return printed


def _command(words, log, environment, dies_at_move):
    from fluxml.cli import main

    os.environ.clear()
    os.environ.update(environment)
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if dies_at_move is not None:
        move, moves = Path.replace, count()

        def dying(source, target):
            if next(moves) == dies_at_move:
                os.kill(os.getpid(), signal.SIGKILL)
            return move(source, target)

        Path.replace = dying
    sys.argv = ["fluxml", *words]
    main()
