"""Reads mail for a model that is shipped to every site."""

from dataclasses import replace

from gateway.message import Channel, Message, Reader


# Outside the scripts that use it, since a worker process cannot import a class from `__main__`.
class TravellingReader(Reader):
    """Routing headers describe one site, and the starter model goes to all of them."""

    def read(self, raw: bytes, channel: Channel = "mail") -> Message:
        return replace(super().read(raw, channel), routing=())
