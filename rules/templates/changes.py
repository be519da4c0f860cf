"""For change notifications from code that has no `Context`, such as a low-level server's."""

from mcp.server.subscriptions import InMemorySubscriptionBus

change_bus = InMemorySubscriptionBus()  # shared
