"""Operations on targets. An outcome that is not known is checked, and never assumed."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from bot.agents import results
from bot.agents.technical import activation
from bot.config import Settings
from bot.delivery.lane import Job
from bot.faults import Deferred, Refusal, Unavailable
from bot.keys.public import PublicKey
from bot.rotation.effects import InspectTarget, RunTarget
from bot.rotation.model import Basis, Case, Destination, Operation, Rotation
from bot.store import keyring
from bot.store.work import Work
from bot.targets.contract import FAILURES, Change, NeedsPerson, OutcomeUnknown, SideEffect, Target
from bot.targets.opening import explain, open_target

_PATIENCE = timedelta(minutes=15)  # For a platform that is out of reach; then a person is told.
Record = Callable[[Work, Case, Rotation], None]


@dataclass(frozen=True)
class TargetCourier:
    open: Callable[[Settings, Destination], Target] = open_target

    async def __call__(self, job: Job) -> None:
        effect = job.owed.effect
        assert isinstance(effect, RunTarget | InspectTarget)
        if isinstance(effect, RunTarget):
            await self._run(job, effect)
        else:
            await self._inspect(job, effect)

    async def _run(self, job: Job, effect: RunTarget) -> None:
        order = await job.store.look(_order, effect)
        if order is None:
            return
        record = await self._attempt(job, effect.operation, *order)

        def commit(work: Work) -> None:
            if (case := work.case_of(effect.rotation)) and case.open and case.open.operation:
                record(work, case, case.open)

        await job.finish(commit)

    async def _attempt(
        self, job: Job, operation: Operation, case: Case, change: Change, allowed: bool
    ) -> Record:
        try:
            target = self.open(job.store.settings, case.destination)
            # With the approval gone, the settings may name another platform than the one we used.
            if (
                job.owed.interrupted
                and (happened := await _check(target, operation, change)) is not False
            ):
                return _finished if happened and case.approved else _unknown("interrupted")
            if not allowed:
                return lambda work, _, rotation: activation.withhold(work, rotation)
            if _rests_on_a_login(case, operation) and await target.used(change) is False:
                raise Refusal("target.old_key_used_again")
            try:
                await getattr(target, operation)(change)
            except OutcomeUnknown as error:
                if not await _check(target, operation, change):  # It may yet land.
                    return _unknown(explain(job.store.settings, error))
        except SideEffect as error:
            return _unknown(explain(job.store.settings, error))
        except NeedsPerson:
            return lambda work, _, rotation: activation.hand_over(work, rotation, operation)
        except FAILURES as error:  # An unknown outcome here is a question's, not a change's.
            cause = explain(job.store.settings, error)
            if isinstance(error, Unavailable) and job.store.now() - job.owed.queued_at < _PATIENCE:
                raise Deferred(cause) from error
            return lambda work, _, rotation: activation.failed(work, rotation, cause)
        return _finished

    async def _inspect(self, job: Job, effect: InspectTarget) -> None:
        case, change = await job.store.look(_to_inspect, effect)
        installed, used, fault = None, False, ""
        try:
            target = self.open(job.store.settings, case.destination)
            installed = await target.installed(case.connection)
            used = bool(change and await target.used(change))
        except NeedsPerson:
            pass
        except FAILURES as error:
            fault = explain(job.store.settings, error)
        await job.finish(
            lambda work: results.target_inspected(work, effect, installed, used=used, fault=fault)
        )


def _rests_on_a_login(case: Case, operation: Operation) -> bool:
    """That login may be days old, and the partner may have gone back to the old key since."""
    rotation = case.open
    assert rotation
    seen = case.connection.inbound and rotation.release is Basis.PROVEN
    return operation is Operation.RETIRE and seen and not rotation.compromised


async def _check(target: Target, operation: Operation, change: Change) -> bool | None:
    try:
        return await target.in_effect(operation, change)
    except FAILURES:
        return None


def _finished(work: Work, case: Case, rotation: Rotation) -> None:
    results.target_finished(work, case)


def _unknown(cause: str) -> Record:
    return lambda work, _, rotation: activation.unknown(work, rotation, cause)


def _order(work: Work, effect: RunTarget) -> tuple[Case, Change, bool] | None:
    case = work.case_of(effect.rotation)
    rotation = case and case.open
    if (
        not (case and rotation)
        or rotation.operation != effect.operation
        or rotation.operation_by_hand
    ):
        return None
    on_time = work.policy.activation_time(case.connection, rotation, work.now) <= work.now
    allowed = {
        Operation.INSTALL: activation.may_install(work, case) and on_time and not rotation.stopped,
        Operation.RETIRE: not rotation.stopped,
        Operation.ROLLBACK: True,
    }[effect.operation]
    return case, _change(work, case, rotation), allowed


def _to_inspect(work: Work, effect: InspectTarget) -> tuple[Case, Change | None]:
    case = work.case(effect.connection)
    rotation = case.open
    awaited = rotation and rotation.activation and not rotation.released_at
    return case, _change(work, case, rotation) if rotation and awaited else None


def _change(work: Work, case: Case, rotation: Rotation) -> Change:
    def public(fingerprint: str | None) -> PublicKey:
        key = keyring.find(work.tx, fingerprint)
        assert key
        return key.public

    return Change(
        connection=case.connection,
        reference=rotation.reference,
        new=public(rotation.new_key),
        new_pair=keyring.pair(work.tx, work.vault, rotation.new_key),
        old=public(rotation.old_key) if rotation.old_key else None,
        old_pair=keyring.pair(work.tx, work.vault, rotation.old_key),
        former=tuple(map(public, rotation.former_keys)),
    )
