"""Logins on partners' servers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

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

Series = list[tuple[KeyPair, Login]]  # Each key to try, and what it must give.


@dataclass(frozen=True)
class LoginCourier:
    log_in: Callable[[Connection, KeyPair, str | None], Awaitable[Attempt]] = try_login

    async def __call__(self, job: Job) -> None:
        effect = job.owed.effect
        assert isinstance(effect, TryLogin | CheckActiveKey)
        if isinstance(effect, CheckActiveKey):
            case, series = await job.store.look(_active_key, effect)
            for attempt in await self._try(case, series):
                await job.finish(
                    partial(results.active_key_checked, effect=effect, tried=case, attempt=attempt)
                )
        elif order := await job.store.look(_proof, effect):
            attempts = await self._try(*order)
            await job.finish(lambda work: results.login_tried(work, effect, order[0], attempts))

    async def _try(self, case: Case, series: Series) -> list[Attempt]:
        """Stops at the first result that spoils the proof."""
        attempts: list[Attempt] = []
        for pair, needed in series:
            attempts.append(await self.log_in(case.connection, pair, proof.known_host_key(case)))
            if attempts[-1].result is not needed:
                break
        return attempts


def _active_key(work: Work, effect: CheckActiveKey) -> tuple[Case, Series]:
    case, cause = work.case(effect.connection), Cause.OPERATOR if effect.asked_by else Cause.CHECK
    return case, _opened(work, case, cause, [(case.connection.active_key, Login.WORKS)])


def _proof(work: Work, effect: TryLogin) -> tuple[Case, Series] | None:
    case = work.case_of(effect.rotation)
    if case is None or (rotation := case.open) is None:
        return None
    moot = rotation.stopped or (rotation.confirmation and not rotation.activation)
    if (effect.cause is Cause.REMINDER and moot) or not proof.can_prove(work, case, rotation):
        return case, []
    return case, _opened(work, case, effect.cause, proof.series(rotation))


def _opened(work: Work, case: Case, cause: Cause, logins: list[tuple[str | None, Login]]) -> Series:
    """Empty if the budget allows no login now."""
    if not proof.allowed(work, case.connection, cause):
        return []
    pairs = ((keyring.pair(work.tx, work.vault, key), needed) for key, needed in logins)
    return [(pair, needed) for pair, needed in pairs if pair]
