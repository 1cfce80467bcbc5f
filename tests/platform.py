"""A platform in memory, for the rules' tests. Real targets are tested in tests/targets."""

from collections import defaultdict

from bot.rotation.model import Operation

TARGETS = {"platform": {"kind": "command", "command": ["unused"]}}


class Platform:
    def __init__(self):
        self.keys = defaultdict(list)  # For each connection, the public keys in place.
        self.seen = set()  # Fingerprints that a partner has logged in with.
        self.calls = []
        self.fault = None

    def __call__(self, settings, destination):
        return self

    def _apply(self, operation, change, keys):
        self.calls.append((operation, change.connection.id, change.new.fingerprint))
        if self.fault:
            raise self.fault
        self.keys[change.connection.id] = list(dict.fromkeys(keys))

    async def install(self, change):
        kept = self.keys[change.connection.id] if change.connection.inbound else []
        self._apply(Operation.INSTALL, change, [*kept, change.new])

    async def rollback(self, change):
        kept = [key for key in self.keys[change.connection.id] if key != change.new]
        self._apply(Operation.ROLLBACK, change, [*kept, *filter(None, [change.old])])

    async def retire(self, change):
        kept = [key for key in self.keys[change.connection.id] if key not in change.former]
        self._apply(Operation.RETIRE, change, kept)

    async def in_effect(self, operation, change):
        return None

    async def installed(self, connection):
        return self.keys[connection.id]

    async def used(self, change):
        return change.new.fingerprint in self.seen
