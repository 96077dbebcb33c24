"""Dovecot with the recipe in config/dovecot."""

import imaplib
import shutil

import pytest

from gateway.store.labels import Labels
from tests.support.gateway import mail
from tests.support.ports import free_ports
from tests.support.programs import (
    CONFIG,
    is_listening,
    keyword_gateway,
    open_folder,
    running,
    snippet,
)
from tests.support.waiting import wait_for

pytestmark = pytest.mark.needs("dovecot", "sievec", "curl")

DOVECOT = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
hostname = mail.example.org
postmaster_address = postmaster@example.org
protocols = imap lmtp
listen = 127.0.0.1
ssl = no
mail_location = maildir:~/Maildir
passdb {{
  driver = static
  args = password=secret
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={root}/homes/%u allow_all_users=yes
}}
service imap-login {{
  inet_listener imap {{
    port = {imap}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp}
  }}
}}
namespace inbox {{
  inbox = yes
  mailbox Papierkorb {{
    special_use = \\Trash
    auto = create
  }}
}}
!include {root}/hauberk/95-hauberk.conf
"""


@pytest.fixture(scope="module")
def site():
    imap, lmtp = free_ports(2)
    config = f'smtp.upstream = {{ address = "127.0.0.1:{lmtp}", protocol = "lmtp" }}'
    with open_folder() as root, keyword_gateway(root / "gateway", config) as gateway:
        recipe = shutil.copytree(CONFIG / "dovecot", root / "hauberk")
        changes = {"/etc/dovecot/hauberk": recipe, "http://127.0.0.1:8025": gateway.url}
        for file in recipe.iterdir():
            file.write_text(snippet(f"dovecot/{file.name}", changes))
        (recipe / "token").write_text(f"Password: {gateway.token('learn')}\n")
        (root / "homes").mkdir()
        for folder in (recipe, root / "homes"):
            shutil.chown(folder, "nobody")
        (root / "dovecot.conf").write_text(DOVECOT.format(root=root, imap=imap, lmtp=lmtp))
        with running("dovecot", "-F", "-c", root / "dovecot.conf", port=imap) as dovecot:
            wait_for(lambda: is_listening(lmtp))
            yield gateway, imap
            dovecot.terminate()
            dovecot.wait()


class Mailbox:
    def __init__(self, gateway, client, address):
        self.gateway, self.client, self.address = gateway, client, address

    def receive(self, words):
        self.gateway.send(mail(words + b" for " + self.address.encode()), to=[self.address])

    def count(self, folder):
        return int(self.client.select(folder)[1][0])

    def move(self, source, target):
        self.client.create(target)
        assert self.count(source) == 1
        assert self.client.uid("MOVE", "1:*", target)[0] == "OK"
        assert self.count(target) == 1

    @property
    def labels(self):
        return [each.spam for each in Labels(self.gateway.database).list(reporter=self.address)]


@pytest.fixture
def mailbox(site, request):
    gateway, port = site
    address = f"user{abs(hash(request.node.name))}@example.org"
    with imaplib.IMAP4("127.0.0.1", port) as client:
        client.login(address, "secret")
        yield Mailbox(gateway, client, address)


def test_spam_is_filed_to_junk_and_that_teaches_nothing(mailbox):
    mailbox.receive(b"viagra")
    mailbox.receive(b"Lunch")
    assert (mailbox.count("Junk"), mailbox.count("INBOX"), mailbox.labels) == (1, 1, [])


def test_moving_into_junk_teaches_spam_and_moving_back_undoes_it(mailbox):
    mailbox.receive(b"An offer")
    mailbox.move("INBOX", "Junk")
    assert mailbox.labels == [True]
    mailbox.move("Junk", "INBOX")
    assert mailbox.labels == [False]


def test_moving_out_of_junk_teaches_ham_for_the_next_such_message(mailbox):
    mailbox.receive(b"Your viagra prescription")
    mailbox.move("Junk", "Archive")
    assert mailbox.labels == [False]

    def arrives_in_the_inbox():
        mailbox.receive(b"Your viagra prescription")
        return mailbox.count("INBOX")

    wait_for(arrives_in_the_inbox)


@pytest.mark.parametrize("trash", ["Trash", '"Deleted Items"', "Papierkorb"])
def test_deleting_spam_teaches_nothing_nor_does_putting_our_own_catch_back(mailbox, trash):
    mailbox.receive(b"viagra")
    mailbox.move("Junk", trash)
    assert mailbox.labels == []
    mailbox.move(trash, "Junk")
    wait_for(lambda: [e for e in mailbox.gateway.log if e.get("reporter") == mailbox.address])
    assert mailbox.labels == []
