"""The process in which runs happen, so that one that crashes or hangs takes no other with it.

It reads pickled jobs from standard input, and answers each with a `Reply` on standard output.
"""

import json
import os
import pickle
import shutil
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

from gapless.commands import command_class
from gapless.problems import compiled  # noqa: F401 (importing numba must not cost a run its time)
from gapless.problems.errors import InputError, SolverError, WrongAnswerError
from gapless.problems.stopwatch import LOADING
from gapless.solving.supervise import solver_left_running
from gapless.study.environment import environment
from gapless.study.messages import STILL_PREPARING, Job, Reply
from gapless.study.plugins import unpack_solver

_PULSE_SECONDS = 0.5


def carry_out(job: Job, scratch: Path) -> Reply:
    try:
        solvers = {"heuristic": "none", "exact": "none"}
        solvers[job.side] = unpack_solver(job.solver, scratch)
        command = command_class(job.command).from_options(job.options | solvers)
        result = command.run(job.source.unpack(scratch), keep_patterns=False)
        result.options[job.side] = job.solver.name
        result.provenance["input"] = job.instance
        if result.heuristic and job.side == "heuristic":
            result.heuristic.solver = job.solver.name
        # The check belongs here, where a fault costs only this run.
        stored = json.loads(result.to_json())
    except InputError as error:
        return Reply("refused", str(error))
    except WrongAnswerError as error:
        return Reply("invalid", str(error))
    except SolverError as error:
        return Reply("crashed", str(error))
    except MemoryError:
        return Reply("memory", "ran out of memory")
    except (Exception, SystemExit) as error:
        return Reply("crashed", "".join(traceback.format_exception_only(error)).strip())
    if result.value is None and result.stopped == "memory":
        return Reply("memory", "ran out of memory", stored)
    if result.value is None and solver_left_running():
        return Reply("hung", "did not return at its time limit", stored)
    return Reply("finished", None, stored)


def serve(scratch: Path) -> None:
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a plug-in reads or prints must stay out of the conversation.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sending = threading.Lock()
    parent = os.getppid()

    def send(message: object) -> None:
        with sending:
            pickle.dump(message, replies)
            replies.flush()

    def pulse() -> None:
        while os.getppid() == parent:
            if LOADING.running:
                send(STILL_PREPARING)
            time.sleep(_PULSE_SECONDS)
        leave()

    def leave() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)

    threading.Thread(target=pulse, daemon=True).start()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        send(environment())
        while True:
            reply = carry_out(pickle.load(jobs), scratch)
            # A solver that is still running, or memory that was not handed back, would weigh on
            # the next run.
            stopped = reply.result and reply.result["stopped"]
            reply.spent = solver_left_running() or "memory" in (reply.outcome, stopped)
            send(reply)
    leave()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
