"""Logins on partners' servers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.agents import results
from bot.agents.technical import proof
from bot.delivery.lane import Job
from bot.keys.private import KeyPair
from bot.keys.probe import try_login
from bot.rotation.effects import CheckActiveKey, TryLogin
from bot.rotation.logins import Attempt, Cause, Login
from bot.rotation.model import Case, Connection
from bot.store import keyring
from bot.store.work import Work

# New key, old key, new key: the series stops at the first result that spoils the proof.
_REMOVAL = (Login.WORKS, Login.REFUSED, Login.WORKS)


@dataclass(frozen=True)
class LoginCourier:
    log_in: Callable[[Connection, KeyPair, str | None], Awaitable[Attempt]] = try_login

    async def __call__(self, job: Job) -> None:
        effect = job.owed.effect
        assert isinstance(effect, TryLogin | CheckActiveKey)
        case, pairs = await job.store.look(_keys_to_try, effect)
        if case is None:
            return
        attempts: list[Attempt] = []
        for pair, needed in zip(pairs, _REMOVAL, strict=False):
            attempts.append(await self.log_in(case.connection, pair, proof.known_host_key(case)))
            if attempts[-1].result is not needed:
                break
        if isinstance(effect, TryLogin):
            await job.finish(lambda work: results.login_tried(work, effect, case, attempts))
        elif attempts:
            await job.finish(
                lambda work: results.active_key_checked(work, effect, case, attempts[0])
            )


def _keys_to_try(
    work: Work, effect: TryLogin | CheckActiveKey
) -> tuple[Case | None, list[KeyPair]]:
    fingerprints: list[str | None]
    if isinstance(effect, CheckActiveKey):
        case: Case | None = work.case(effect.connection)
        assert case
        cause = Cause.OPERATOR if effect.asked_by else Cause.CHECK
        fingerprints = [case.connection.active_key]
    else:
        case, cause = work.case_of(effect.rotation), effect.cause
        if case is None or (rotation := case.open) is None:
            return None, []
        moot = rotation.stopped or (rotation.confirmation and not rotation.activation)
        if (cause is Cause.REMINDER and moot) or not proof.can_prove(work, case, rotation):
            return case, []
        new, old = rotation.new_key, rotation.old_key
        fingerprints = [new, old, new] if rotation.activation else [new]
    pairs = [keyring.pair(work.tx, work.vault, fingerprint) for fingerprint in fingerprints]
    usable = all(pairs) and proof.allowed(work, case.connection, cause)
    return case, [pair for pair in pairs if pair and usable]
