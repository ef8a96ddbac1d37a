"""The program of a helper process; see `helpers.py`. It is given the path of its order on standard input."""

import gc
import json
import os
import pickle
import sys
import threading
from pathlib import Path
from typing import NoReturn

from synthsieve.run.helpers import Order, identity_of
from synthsieve.run.job import Job
from synthsieve.run.request import ScanRequest
from synthsieve.run.task import scan_share
from synthsieve.support.directory import starting_from


def serve() -> NoReturn:
    """Scan the order's share, and print what was done."""
    gc.set_threshold(200_000)  # as the command does
    order: Order = pickle.loads(Path(os.fsdecode(sys.stdin.buffer.readline()[:-1])).read_bytes())
    threading.Thread(target=_end_with_the_task, daemon=True).start()
    with starting_from(order.directory):
        job = Job(ScanRequest.from_stored(order.request), order.output, order.share.threads, order.device)
        job.prepare(order.scratch)
        if identity_of(job) != order.identity:
            sys.exit("something has changed since the task started")
        done = scan_share(job, order.share, order.store)
    print(f"\n{json.dumps(done)}", flush=True)
    os._exit(0)  # the task is waiting, and removes what is left


def _end_with_the_task() -> NoReturn:
    """The system closes the pipe however the task ends."""
    os.read(0, 1)
    os._exit(1)
