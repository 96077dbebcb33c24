"""The configuration file: one section for each part of the product."""

import tomllib
from pathlib import Path
from typing import Self

import webencodings
from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from gateway.errors import HauberkError
from gateway.judge.settings import JudgeSettings
from gateway.message import Limits
from gateway.milter.settings import MilterSettings
from gateway.pipeline.bridges import Bridge
from gateway.policy import PolicySettings
from gateway.section import Section
from gateway.sms.settings import Source, SourceName
from gateway.smtp.settings import SmtpSettings
from gateway.spamd.settings import SpamdSettings
from gateway.store.history import HistorySettings
from gateway.store.hold import HoldSettings
from gateway.store.settings import StoreSettings
from hardening.settings import HardeningSettings
from hauberk.admin.settings import ConsoleSettings, DigestSettings
from hauberk.serving.settings import ServeSettings

_TOML_IN_BRIEF = (
    'Write key = "text", key = 7.5 or key = true, and put an address or a domain in straight '
    "quotation marks, in a [heading] too"
)


class ReaderSettings(Section):
    trusted_hosts: frozenset[str] = Field(
        default=frozenset(),
        description="The authserv-ids whose Authentication-Results headers are believed.",
    )
    ocr: bool = Field(default=False, description="Read the text in images. Needs the ocr extra.")


class Settings(Section):
    serve: ServeSettings = Field(
        default_factory=ServeSettings, description="The processes of `hauberk serve`."
    )
    smtp: SmtpSettings = Field(
        default_factory=SmtpSettings, description="The [SMTP relay](relay.md)."
    )
    milter: MilterSettings = Field(
        default_factory=MilterSettings, description="The milter, for [Postfix](postfix.md)."
    )
    spamd: SpamdSettings = Field(
        default_factory=SpamdSettings, description="The [spamd protocol](protocols.md)."
    )
    sms: dict[SourceName, Source] = Field(
        default={}, description="A source of [texts](sms.md), which posts to /sms/NAME."
    )
    sms_bridges: tuple[Bridge, ...] = Field(
        default=(), description="SMS [carried in mail](relay.md#sms-carried-in-mail)."
    )
    store: StoreSettings = Field(
        default_factory=StoreSettings, description="One store for [several gateways](scaling.md)."
    )
    hold: HoldSettings = Field(
        default_factory=HoldSettings, description="The quarantine and the retry queue."
    )
    history: HistorySettings = Field(
        default_factory=HistorySettings, description="The record of judged messages."
    )
    limits: Limits = Field(
        default_factory=Limits, description="How much the [reader](reader.md#limits) takes on."
    )
    reader: ReaderSettings = Field(
        default_factory=ReaderSettings, description="How a message is [read](reader.md)."
    )
    policy: PolicySettings = Field(
        default_factory=PolicySettings, description="What [happens to spam](policy.md)."
    )
    judge: JudgeSettings = Field(
        default_factory=JudgeSettings, description="Heavy messages and model swaps."
    )
    hardening: HardeningSettings = Field(
        default_factory=HardeningSettings, description="Scheduled [hardening](hardening.md)."
    )
    console: ConsoleSettings = Field(
        default_factory=ConsoleSettings, description="The web [console](console.md)."
    )
    digest: DigestSettings = Field(
        default_factory=DigestSettings, description="Lists of quarantined mail for recipients."
    )

    @classmethod
    def load(cls, path: Path | None) -> Self:
        """The settings in a TOML file, or the defaults."""
        if path is None:
            return cls.model_construct()  # which builds no validator, and so starts sooner
        try:
            text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
            return cls.model_validate(tomllib.loads(text))
        except OSError as error:
            raise HauberkError(f"cannot read the config file {path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise HauberkError(f"{path} is not UTF-8 text; save it as UTF-8") from error
        except tomllib.TOMLDecodeError as error:
            raise HauberkError(f"{path} is not valid TOML: {error}. {_TOML_IN_BRIEF}") from error
        except ValidationError as error:
            faults = "; ".join(map(key_and_reason, error.errors()))
            raise HauberkError(f"{path}: {faults}") from error


def key_and_reason(fault: ErrorDetails) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{key}: no such setting"
    if fault["type"] in ("frozen_set_type", "tuple_type"):
        return f'{key}: give a list, in square brackets: ["one", "two"]'
    if fault["type"] == "string_type":
        return f"{key}: give a text, in quotation marks"
    reason = fault["msg"].removeprefix("Value error, ")
    return f"{key}: {reason}" if key else reason
