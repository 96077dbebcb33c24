"""`hauberk study sms-jsma`."""

from hauberk.cli.study.running import Study


def sms_jsma() -> Study:
    """JSMA against a Word2Vec filter for SMS, before and after adversarial training."""
    from hardening.studies.sms_jsma import study

    return study
