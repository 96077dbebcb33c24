"""Real mail programs on loopback, each in a folder of its own, set up from config/."""

import contextlib
import os
import re
import shutil
import signal
import smtplib
import socket
import subprocess
import tempfile
from pathlib import Path

from gateway.store.database import Database
from gateway.store.tokens import Tokens
from tests.support.gateway import Gateway
from tests.support.models import activate, keyword_version
from tests.support.waiting import wait_for

CONFIG = Path(__file__).parents[2] / "config"
PATH = os.pathsep.join((os.environ["PATH"], "/usr/sbin"))

_POSTFIX = """\
compatibility_level = 3.6
queue_directory = {root}/queue
data_directory = {root}/data
maillog_file = {root}/log
maillog_file_prefixes = {root}
myhostname = mx.example.org
mydestination =
relay_domains = example.org
mynetworks = 192.0.2.0/24
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
alias_maps =
relayhost = [127.0.0.1]:{onward}
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
smtpd_authorized_xclient_hosts = 127.0.0.1
in_flow_delay = 0
notify_classes =
"""


def snippet(name, replacements):
    text = (CONFIG / name).read_text()
    pattern = "|".join(re.escape(str(old)) for old in replacements)
    by_text = {str(old): str(new) for old, new in replacements.items()}
    return re.sub(pattern, lambda found: by_text[found[0]], text)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run(program, *arguments, stdin=b"", **options):
    command = [shutil.which(program, path=PATH), *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=120, **options)


@contextlib.contextmanager
def open_folder():
    """Servers drop root, and could not enter pytest's own folders."""
    with tempfile.TemporaryDirectory(prefix="hauberk-", ignore_cleanup_errors=True) as name:
        Path(name).chmod(0o755)
        yield Path(name)


@contextlib.contextmanager
def running(program, *arguments, port=None, **options):
    command = [shutil.which(program, path=PATH), *map(str, arguments)]
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        if port:
            wait_for(lambda: is_listening(port) or process.poll() is not None)
            assert process.poll() is None, f"{program} did not start"
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def keyword_gateway(folder, config, **options):
    """A gateway with the keyword model. "kaboom" makes the model fail."""
    with contextlib.closing(Database(folder / "state")) as database:
        # The previous version stands in for one that fails, so that must fail too.
        activate(database, keyword_version({}, faults={"kaboom": "raise"}))
        activate(database, keyword_version(faults={"kaboom": "raise"}))
        gateway = Gateway(folder, config=config, **options)
        gateway.database = database
        gateway.token = lambda role: Tokens(database).create(os.urandom(4).hex(), role)[1]
        with gateway:
            yield gateway


class Postfix:
    """Takes mail for example.org from strangers. All mail, bounces too, goes on to one port."""

    def __init__(self, root, port):
        self.root, self.port = root, port

    @classmethod
    @contextlib.contextmanager
    def start(cls, root, port, onward, main_cf, master_cf):
        etc = root / "etc"
        etc.mkdir()
        (root / "queue").mkdir()
        (root / "log").touch()  # Postfix answers before it has logged anything
        (etc / "main.cf").write_text(_POSTFIX.format(root=root, onward=onward) + main_cf)
        stock = Path("/usr/share/postfix/master.cf.dist").read_text()
        stock = re.sub(r"\nsmtp +inet", f"\n127.0.0.1:{port} inet", stock)
        (etc / "master.cf").write_text(f"{stock}\n{master_cf}")
        run("postconf", "-c", etc, "-F", "*/*/chroot=n", check=True)
        for file in etc.iterdir():  # Postfix waits for a fresh file to settle
            os.utime(file, (0, 0))
        run("postfix", "-c", etc, "post-install", "create-missing", check=True)
        daemons = run("postconf", "-c", etc, "-h", "daemon_directory").stdout.decode().strip()
        with running(f"{daemons}/master", "-c", etc, port=port):
            yield cls(root, port)

    @property
    def log(self):
        return (self.root / "log").read_text(errors="replace")

    def connect(self, source="127.0.0.1"):
        return smtplib.SMTP("127.0.0.1", self.port, "client.example", 60, (source, 0))

    def send(self, content, to=("bob@example.org",), sender="ann@sender.example"):
        with contextlib.closing(self.connect()) as client:
            return client.sendmail(sender, to, content, ["BODY=8BITMIME"])

    def queued(self, stages=("maildrop", "incoming", "active", "deferred", "hold")):
        walks = (os.walk(self.root / "queue" / stage) for stage in stages)
        return [name for walk in walks for _, _, names in walk for name in names]
