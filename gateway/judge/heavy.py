"""Processes for the messages that could hold up an event loop.

Each judges one message at a time, so killing it at a deadline costs no other message anything.
They start on demand and end when idle, so that ordinary mail pays no memory for them.
"""

import asyncio
import contextlib
import pickle
import sys
from dataclasses import replace

from gateway.judge.settings import JudgeSettings
from gateway.judge.verdicts import Explain, unjudged
from gateway.message import Channel, Reader
from gateway.resident import resident_mb
from gateway.scoring.version import Version
from gateway.verdict import Verdict

IDLE_SECONDS = 120
LOADING_SECONDS = 120
LENGTH_BYTES = 8
MOST_GROWTH_MB = 400

_PROCESS_GONE = (asyncio.IncompleteReadError, ConnectionError)


class _Process:
    def __init__(self, child: asyncio.subprocess.Process) -> None:
        self.child = child
        self.model = ""
        self.last_used = 0.0
        self.first_mb = 0.0

    @property
    def is_spent(self) -> bool:
        has_ended = self.child.returncode is not None
        return has_ended or resident_mb(self.child.pid) > self.first_mb + MOST_GROWTH_MB

    async def call(self, seconds: float, *request: object) -> object:
        assert self.child.stdin and self.child.stdout
        if self.child.stdin.is_closing():
            raise BrokenPipeError
        async with asyncio.timeout(seconds):
            # Unlike dumps, this passes a large message on without copying it.
            pickle.dump((seconds, *request), self.child.stdin)
            await self.child.stdin.drain()
            length = int.from_bytes(await self.child.stdout.readexactly(LENGTH_BYTES))
            return pickle.loads(await self.child.stdout.readexactly(length))

    async def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self.child.kill()
        # Unlike wait(), this empties the pipe, which must close before the process counts as gone.
        await self.child.communicate()


class HeavyPool:
    def __init__(self, reader: Reader, settings: JudgeSettings) -> None:
        self._reader = reader
        self._deadline = settings.deadline_seconds
        self._turns = asyncio.Semaphore(settings.heavy_processes)
        self._idle: list[_Process] = []

    async def verdict_for(
        self, version: Version, raw: bytes, channel: Channel, explain: Explain
    ) -> Verdict:
        """The deadline counts from when work starts, so a queue makes no message spam."""
        async with self._turns:
            # A second try tells a message that kills its reader from a process that was killed.
            for _ in range(2):
                process = await self._loaded(version)
                try:
                    reply = await process.call(self._deadline, "judge", raw, channel, explain)
                except BaseException as error:
                    await process.kill()
                    if isinstance(error, TimeoutError):
                        reason = f"the message is past the time limit of {self._deadline:g} seconds"
                        return unjudged(version.name, reason)
                    if not isinstance(error, _PROCESS_GONE):
                        raise
                    continue
                process.last_used = asyncio.get_running_loop().time()
                self._idle.append(process)
                if isinstance(reply, Exception):
                    raise reply
                assert isinstance(reply, Verdict)
                return reply
        return unjudged(version.name, "the message crashed the process that read it")

    async def end_idle(self, seconds: float = IDLE_SECONDS) -> None:
        cutoff = asyncio.get_running_loop().time() - seconds
        while self._idle and self._idle[0].last_used <= cutoff:
            await self._idle.pop(0).kill()

    async def _loaded(self, version: Version) -> _Process:
        while self._idle and self._idle[-1].is_spent:
            await self._idle.pop().kill()
        process = self._idle.pop() if self._idle else await _start()
        if process.model != version.name:
            try:
                stored = await asyncio.to_thread(_stored, version)
                if failure := await process.call(LOADING_SECONDS, "load", self._reader, *stored):
                    raise RuntimeError(f"a heavy process cannot load {version.name}: {failure}")
            except BaseException:
                await process.kill()
                raise
            process.model = version.name
            process.first_mb = process.first_mb or resident_mb(process.child.pid)
        return process


def _stored(version: Version) -> tuple[str, bytes]:
    """A second opinion is asked afterwards, by the judge, so its weights stay behind."""
    sent = version.fast_alone() if version.second else version
    return replace(sent.manifest, name=version.name).to_json(), sent.weights()


async def _start() -> _Process:
    # -P keeps the working folder off the import path. Its own session keeps Ctrl-C from it.
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "gateway.judge.heavy_process"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    return _Process(child)
