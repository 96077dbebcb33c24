import socket

_RESERVATIONS = []


def free_ports(count):
    """Ports that stay ours, also before a server has bound one and after it has stopped.

    The kernel hands out no port that is bound. While nothing listens there, a connection is refused
    and a server may still bind it, since servers set SO_REUSEADDR too.
    """
    reserved = [socket.socket() for _ in range(count)]
    _RESERVATIONS.extend(reserved)
    for each in reserved:
        each.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        each.bind(("127.0.0.1", 0))
    return [each.getsockname()[1] for each in reserved]
