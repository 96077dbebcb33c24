"""Worker processes that run attacks: joblib's on this machine, or a Dask cluster's.

A campaign is large, so it travels once, and each worker keeps the last few by name.
"""

import os
import pickle
import tempfile
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, Protocol, TypeVar

from gateway.errors import HauberkError
from gateway.extras import install_command
from hardening.attacks.campaign import CAMPAIGNS_KEPT, Campaign

R = TypeVar("R")
Tasks = Sequence[Callable[[Campaign], R]]

_PATIENCE_SECONDS = 10  # with a scheduler that does not answer, or that has no worker


class Team(Protocol):
    def run(self, campaign: Campaign, tasks: Tasks[R]) -> Generator[R, None, None]: ...

    def close(self) -> None: ...


class Cores:
    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._file_of = lru_cache(CAMPAIGNS_KEPT)(_in_a_file)

    def __str__(self) -> str:
        return "a pool of local processes"

    def run(self, campaign: Campaign, tasks: Tasks[R]) -> Generator[R, None, None]:
        from joblib import Parallel, delayed

        # joblib replaces a process that has grown by 300 MB or been idle, and nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        name, file = self._file_of(campaign)
        path = Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")
        called_off = threading.Event()
        wanted = takewhile(lambda _: not called_off.is_set(), tasks)
        parallel = Parallel(self._jobs, batch_size=1, max_nbytes=None, return_as="generator")
        results = parallel(delayed(_work)(name, path, _Parcel.of(task)) for task in wanted)
        try:
            # Not `yield from`: to close joblib's generator is to kill its processes.
            for result in results:  # noqa: UP028
                yield result
        finally:
            called_off.set()
            with suppress(Exception):
                list(results)

    def close(self) -> None:
        self._file_of.cache_clear()


class Cluster:
    """Dask itself gives a dead worker's tasks to the others."""

    def __init__(self, address: str) -> None:
        if not find_spec("distributed"):
            raise HauberkError(f"a Dask scheduler needs `{install_command('dask')}`")
        self._address = address
        self._client: Any = None
        self._sent = lru_cache(CAMPAIGNS_KEPT)(self._send)

    def __str__(self) -> str:
        return f"the Dask cluster at {self._address}"

    def run(self, campaign: Campaign, tasks: Tasks[R]) -> Generator[R, None, None]:
        from distributed import Client

        if self._client is None:
            self._client = Client(self._address, timeout=_PATIENCE_SECONDS, set_as_default=False)
        name, sent = self._sent(campaign)
        # Dask calls a task off when its future is dropped.
        futures = [
            self._client.submit(_work, name, sent, _Parcel.of(task), pure=False) for task in tasks
        ]
        try:
            for future in futures:
                yield self._result(future)
        finally:
            for future in futures:
                future.release()

    def close(self) -> None:
        self._sent.cache_clear()
        if self._client is not None:
            with suppress(Exception):
                self._client.close(timeout=_PATIENCE_SECONDS)

    def _send(self, campaign: Campaign) -> tuple[str, Any]:
        # As a task and not by `scatter`, whose data would die with the workers that hold it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return uuid.uuid4().hex, self._client.submit(
                _keep, _Parcel(campaign.pack()), pure=False
            )

    def _result(self, future: Any) -> Any:
        while True:
            with suppress(TimeoutError):
                return future.result(_PATIENCE_SECONDS)
            if future.done():
                return future.result(_PATIENCE_SECONDS)  # fetching it can hang too
            if not self._client.nthreads(callback_timeout=_PATIENCE_SECONDS):
                raise HauberkError("it has no workers")


class _Parcel:
    """Bytes that Dask neither searches for futures nor quotes in its logs. They hold mail."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    @classmethod
    def of(cls, task: object) -> "_Parcel":
        import cloudpickle

        return cls(cloudpickle.dumps(task))

    def read_bytes(self) -> bytes:
        return self._content


def _in_a_file(campaign: Campaign) -> tuple[str, IO[bytes]]:
    """The file has no name, so that a killed run leaves no mail behind."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 - it closes when the cache drops it
    file.write(campaign.pack())
    file.flush()
    return uuid.uuid4().hex, file


def _keep(parcel: _Parcel) -> _Parcel:
    return parcel


_unpacked: dict[str, Campaign] = {}
# A Dask worker may have threads. They would gain nothing, and the models' caches are not for them.
_one_at_a_time = threading.Lock()


def _work(name: str, packed: Path | _Parcel, task: _Parcel) -> Any:
    with _one_at_a_time:
        if name not in _unpacked:
            _unpacked[name] = Campaign.unpack(packed.read_bytes())
            if len(_unpacked) > CAMPAIGNS_KEPT:
                del _unpacked[next(iter(_unpacked))]
        return pickle.loads(task.read_bytes())(_unpacked[name])
