"""Where the model runs: on the CPU, until its work there would have paid for starting the GPUs."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import count

from synthsieve.errors import SieveError
from synthsieve.index.semantic.encoder import Encoder
from synthsieve.index.semantic.model import ModelSource
from synthsieve.support.devices import Devices, first_line
from synthsieve.support.progress import log
from synthsieve_kernels.semantic.pooling import Floats

# `bench/gpu.py costs` measures both.
START_SECONDS = 6.0  # importing torch and loading the model take over half; the rest is allowed for CUDA and Triton
CPU_BYTES_PER_SECOND = 50_000  # of text that one core puts through the English model


class PlacedEncoder:
    """An `Encoder` for all of a job's devices. `used` names those that it has run on.

    GPUs start in the background. If they were asked for, or if the `expected_bytes` of text would repay them, they
    start at once and get all the work. Otherwise the CPU works, and its time is counted: once each thread has spent as
    long as the GPUs take to start, they do, and they take over when they are ready. That needs no size of the input.
    """

    def __init__(self, source: ModelSource, devices: Devices, expected_bytes: int = 0) -> None:
        self.used: frozenset[str] = frozenset()
        self._source, self._devices, self._on_cpu = source, devices, Encoder(source)
        self._on_gpus: Future[list[Encoder]] = Future()
        self._turns, self._lock = count(), threading.Lock()
        self._seconds_until_start = START_SECONDS * devices.threads
        self._has_started = self._has_given_up = False
        self._waits = devices.insists or expected_bytes / CPU_BYTES_PER_SECOND > self._seconds_until_start
        if self._waits:
            self._start()

    def encode(self, strings: Sequence[str]) -> Floats:
        """Return a unit vector for each string. There must be at least one."""
        if encoders := self._gpu_encoders():
            encoder = encoders[next(self._turns) % len(encoders)]
            try:
                vectors = encoder.encode(strings)
            except MemoryError as error:
                self._give_up(error)
            else:
                self._note(encoder.device, 0)
                return vectors
        started = time.thread_time()
        vectors = self._on_cpu.encode(strings)
        self._note("cpu", time.thread_time() - started)
        return vectors

    def gpus(self) -> list[str]:
        """Return the GPUs that get the work now."""
        return [encoder.device for encoder in self._gpu_encoders()]

    def when_on_gpu(self, prepare: Callable[[str], object]) -> None:
        """Have `prepare` called with each GPU, as soon as the model is there."""

        def prepare_each(started: Future[list[Encoder]]) -> None:
            for encoder in [] if started.exception() else started.result():
                prepare(encoder.device)

        self._on_gpus.add_done_callback(prepare_each)

    def _gpu_encoders(self) -> list[Encoder]:
        if self._has_given_up or not (self._waits or self._on_gpus.done()):
            return []
        if error := self._on_gpus.exception():
            self._give_up(error)
            return []
        return self._on_gpus.result()

    def _note(self, device: str, cpu_seconds: float) -> None:
        with self._lock:
            self.used |= {device}
            self._seconds_until_start -= cpu_seconds
            if self._seconds_until_start <= 0 and not self._has_started:
                self._start()

    def _start(self) -> None:
        self._has_started = True
        threading.Thread(target=self._load, name="starting the GPUs").start()  # a daemon could crash Python's exit

    def _load(self) -> None:
        try:
            encoders = [Encoder(self._source, gpu) for gpu in self._devices.gpus()]
            for encoder in encoders:
                encoder.encode(["ready"])
        except BaseException as error:  # whatever it is, threads may be waiting for it
            self._on_gpus.set_exception(error)
        else:
            self._on_gpus.set_result(encoders)

    def _give_up(self, error: BaseException) -> None:
        """Leave the work to the CPU, or raise if a GPU was asked for. A fault of the model shows there as well."""
        if self._devices.insists:
            if isinstance(error, SieveError | MemoryError):
                raise error
            raise SieveError(f"the model cannot run on the GPU ({first_line(error)}); use --device cpu")
        with self._lock:
            is_news, self._has_given_up = not self._has_given_up, True
        if is_news:
            log.warning("Running on the CPU: the model cannot run on the GPU (%s)", first_line(error))
