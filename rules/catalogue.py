"""The rules of all subjects."""

from . import clients, dependencies, eras, lowlevel, names, protocol, server

RULES = [
    *clients.RULES,
    *dependencies.RULES,
    *eras.RULES,
    *lowlevel.RULES,
    *names.RULES,
    *protocol.RULES,
    *server.RULES,
]
