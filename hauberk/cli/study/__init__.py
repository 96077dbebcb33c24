"""`hauberk study`: reruns of published work. Each study's options are in a module of its own."""

from hauberk.cli.common import command_group
from hauberk.cli.study.enron_attacks import enron_attacks
from hauberk.cli.study.prompt_zh import prompt_zh
from hauberk.cli.study.running import add_study
from hauberk.cli.study.sms_jsma import sms_jsma

app = command_group("Rerun a published study, and report its figures beside ours.")
add_study(app, "sms-jsma", sms_jsma, "sms-collection", "sms")
add_study(app, "prompt-zh", prompt_zh, "sms-zh")
add_study(app, "enron-attacks", enron_attacks, "enron", "mail")
