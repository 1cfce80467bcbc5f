"""The four ways in which work fails. Each asks for a different answer from its caller."""


class Refusal(Exception):
    """A request that will not be carried out, for a reason that its author can act on.

    `code` names a text under `locales/texts`, so that each reader gets their own language.
    """

    def __init__(self, code: str, /, **facts: object) -> None:
        super().__init__(code)
        self.code = code
        self.facts = facts


class BadSetting(Refusal, ValueError):
    """A validator's refusal. Being a `ValueError`, it gets its place from pydantic."""


class Unavailable(Exception):
    """A whole service is out of reach, or refuses our credentials: back off, then alert."""


class Deferred(Exception):
    """The service works, and asks for this one item to be tried later."""

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Rejected(Exception):
    """The service refuses this one item for good."""
