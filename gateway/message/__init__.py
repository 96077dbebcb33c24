"""Bytes in, what the recipient sees out. Pure: no I/O."""

from gateway.message.content import CHANNELS, Channel, Message, View
from gateway.message.limits import LimitExceeded, Limits
from gateway.message.reader import Reader

__all__ = ["CHANNELS", "Channel", "LimitExceeded", "Limits", "Message", "Reader", "View"]
