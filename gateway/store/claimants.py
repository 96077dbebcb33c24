"""Which processes still live, so that a dead one's claims on the hold need not run their time.

Each keeps a lock on a file named for it, and the kernel ends the lock with the process.
"""

import contextlib
import fcntl
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

_FOLDER = "claimants"


@contextlib.contextmanager
def claimant(state: Path) -> Iterator[str]:
    """A name to claim copies in. If the disk is too full for its file, their leases still end."""
    name = uuid.uuid4().hex
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            (state / _FOLDER).mkdir(mode=0o700, exist_ok=True)
            fcntl.flock(stack.enter_context((state / _FOLDER / name).open("x")), fcntl.LOCK_EX)
        yield name


def bury_the_dead(state: Path, end_claims: Callable[[str], object]) -> None:
    for path in (state / _FOLDER).glob("*"):
        with contextlib.suppress(BlockingIOError, FileNotFoundError), path.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            end_claims(path.name)
            path.unlink()
