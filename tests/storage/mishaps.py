"""Jobs in processes of their own, which are killed or run out of room."""

import multiprocessing
import os
import resource
import shutil
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import torch

from skillrag.errors import one_line
from skillrag.storage.home import home, sweep_scratch

# Forked from a process that has the slow imports behind it.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "tests.storage.jobs",
        "bm25s",
        "sklearn.neural_network",
        "transformers.models.llama.modeling_llama",
        "transformers.models.auto.tokenization_auto",
    ]
)
_FILE_EVENTS = ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "sqlite3.connect")
_WAIT_SECONDS = 120


@dataclass
class KilledAtStep:
    """SIGKILL just before the job opens, makes, renames or deletes something in the home."""

    step: int | None = None
    taken: int = 0

    def __call__(self):
        ours = str(home())

        def watch(event, arguments):
            if event in _FILE_EVENTS and ours in str(arguments[0]):
                if self.taken == self.step:
                    os.kill(os.getpid(), signal.SIGKILL)
                self.taken += 1

        sys.addaudithook(watch)


@dataclass
class FileSizeLimit:
    """A write past this size fails, as on a full disk, or kills the process half-way through it."""

    size: int
    kills: bool = False

    def __call__(self):
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if self.kills else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (self.size, self.size))


@dataclass(frozen=True)
class Ending:
    killed: bool = False
    error: str | None = None
    """As the command line would print it."""
    steps: int = 0


def at_once(*calls, mishap=None):
    """Make each call in a process of its own, all starting together. Returns how each ended."""
    barrier, running = _PROCESSES.Barrier(len(calls)), []
    for call in calls:
        ours, theirs = _PROCESSES.Pipe()
        arguments = (call, mishap or KilledAtStep(), str(home()), barrier, theirs)
        running.append((_PROCESSES.Process(target=_child, args=arguments), ours))
        running[-1][0].start()
    endings = []
    for process, pipe in running:
        process.join(_WAIT_SECONDS)
        status = process.exitcode
        process.kill()
        assert status in (0, -signal.SIGKILL, -signal.SIGXFSZ)
        endings.append(Ending(killed=True) if status else pipe.recv())
    return endings


def _child(call, mishap, folder, barrier, pipe):
    os.environ["SKILLRAG_HOME"] = folder
    # A file-size limit would also hit the files in which pytest captures output.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    sys.dont_write_bytecode = True
    # Importing the jobs starts OpenMP's threads. A fork has none, and would wait for them forever.
    torch.set_num_threads(1)
    barrier.wait(_WAIT_SECONDS)
    mishap()
    try:
        call()
    except Exception as error:
        pipe.send(Ending(error=one_line(error)))
    else:
        pipe.send(Ending(steps=getattr(mishap, "taken", 0)))


class Trial:
    """A job, with what is stored before it and after an undisturbed run."""

    def __init__(self, kind, folder):
        self.job, self._start = kind(folder), folder / "start"
        home().mkdir(parents=True)
        self.job.prepare()
        shutil.copytree(home(), self._start)
        self.before = self.job.stored()
        old = _files()
        (ending,) = at_once(self.job.run)
        self.after, self.steps = self.job.stored(), ending.steps
        assert ending.error is None, ending.error
        assert self.after != self.before
        self._files = _files()
        self.written = [len(it) for path, it in self._files.items() if it != old.get(path)]
        """The sizes of the files that the job makes or changes."""

    def reset(self):
        shutil.rmtree(home())
        shutil.copytree(self._start, home())

    def check_whole(self):
        """Nothing from before is lost, and all that is there is as it was or as it should be."""
        stored = self.job.stored()
        assert stored.keys() >= self.before.keys()
        assert all(it in (self.before.get(key), self.after[key]) for key, it in stored.items())

    def check_resumes(self):
        sweep_scratch()
        assert not list(home().rglob("*.scratch"))
        assert at_once(self.job.run)[0].error is None
        assert self.job.stored() == self.after
        assert len(_files()) == len(self._files), "Something was left behind."

    def suffer(self, mishap):
        self.reset()
        (ending,) = at_once(self.job.run, mishap=mishap)
        self.check_whole()
        self.check_resumes()
        return ending


def _files():
    """All but the locks, which are empty."""
    paths = filter(Path.is_file, home().rglob("*"))
    return {path: content for path in paths if (content := path.read_bytes())}
