"""The ten rules that code enforces, in the order of docs/rotation.md."""

from datetime import timedelta

import pytest

from bot.agents.perform import perform, perform_all
from bot.agents.technical import custody
from bot.faults import Refusal, Unavailable
from bot.keys.private import generate
from bot.keys.tokens import TOKEN
from bot.rotation import actions as do
from bot.rotation.model import Algorithm, Basis, Status
from bot.rotation.people import Channel
from bot.rotation.replies import Intent, Reading
from bot.store import keyring, outbox
from bot.views import status as status_view
from bot.views.message import texts_for
from tests.desk import APPROVER, OPERATOR, PEOPLE, REHEARSAL, SECURITY, body, refused

BOTH = {"name": "Both", "email": "both@team.example", "roles": ["operator", "approver"]}


def export(desk, number, channel=Channel.CLI):
    actor = desk.actor(channel=channel)
    return desk.store.write(lambda work: custody.export(work.by(actor), work.case(number)))


class TestOneBoundApproval:
    async def test_nothing_is_activated_or_exported_without_it(self, desk):
        acme = await desk.confirmed(**REHEARSAL)
        await desk.wait(days=9)
        assert desk.case(acme).status is Status.CONFIRMED
        with refused("not_approved"):
            desk.act(do.Done(acme))
        with refused("no_longer_due"):
            desk.act(do.Due(acme, "activate"))
        with refused("not_approved"):
            export(desk, acme)

    async def test_it_takes_the_role_and_is_never_given_at_the_terminal(self, desk):
        decide = do.Decide(desk.case(await desk.confirmed()).request.id, True)
        with refused("not_approver"):
            desk.act(decide, OPERATOR)
        with refused("approval_channel"):
            desk.act(decide, APPROVER, Channel.CLI)

    async def test_it_does_not_carry_over_to_another_target(self, make_desk):
        desk = make_desk(policy={"activation_windows": ["tue 20:00-21:00"]})
        acme = await desk.confirmed(test=True)
        await desk.approve(acme)
        await desk.do(do.Set(acme, {"target": "simulated"}))
        await desk.wait(days=1, hours=11, minutes=30)
        case = desk.case(acme)
        assert (case.status, case.request.state) == (Status.CONFIRMED, "pending")

    async def test_it_does_not_follow_a_target_that_the_settings_moved(self, make_desk):
        desk = make_desk(targets={"platform": {"kind": "manual"}})
        acme = await desk.confirmed(target="platform")
        await desk.approve(acme)
        desk.restart(targets={"platform": {"kind": "key_file", "path": "{name}.key"}})
        await desk.wait(minutes=1)
        assert desk.case(acme).request.state == "pending"
        assert not (desk.folder / "acme.key").exists()

    async def test_both_channels_at_once_activate_once_and_nothing_asks_again(self, desk):
        acme = await desk.confirmed(**REHEARSAL)
        decide = do.Decide(desk.case(acme).request.id, True)
        desk.act(decide, APPROVER, Channel.MAIL)
        with refused("already_decided") as late:
            desk.act(decide, SECURITY, Channel.TELEGRAM)
        await desk.wait(days=10)
        assert late.value.facts["by"] == APPROVER
        assert len(desk.journal("activated")) == len(desk.journal("approval_requested")) == 1


class TestFourEyes:
    @pytest.fixture
    def desk(self, make_desk):
        return make_desk(people=[*PEOPLE, BOTH])

    @pytest.mark.parametrize("part", ["started", "vouched", "replaced the contact"])
    async def test_whoever_took_part_cannot_approve(self, desk, part):
        acme = desk.add()
        if part == "replaced the contact":
            await desk.do(do.Set(acme, {"contacts": ["new@acme.example"]}), "Both")
        await desk.do(do.Rotate(acme), "Both" if part == "started" else OPERATOR)
        await desk.do(do.Confirm(acme), "Both" if part == "vouched" else OPERATOR)
        with refused("own_rotation"):
            await desk.approve(acme, "Both")
        assert not any(TOKEN.search(body(mail)) for mail in desk.mails_to("both@"))
        await desk.approve(acme)
        assert desk.case(acme).approved

    async def test_the_asker_and_the_clicker_of_a_proposal_both_took_part(self, desk):
        acme = desk.add()
        await desk.do(do.Rotate(acme), "Both", Channel.MODEL)
        await desk.do(do.Accept(desk.proposals()[0].id))
        assert desk.case(acme).barred == {"Both", OPERATOR}

    async def test_an_action_that_leaves_no_approver_is_refused(self, make_desk):
        desk = make_desk(people=[BOTH])
        acme = desk.add()
        with refused("no_approver_left"):
            desk.act(do.Rotate(acme), "Both")
        assert desk.case(acme).latest is None

        desk.restart(policy={"allow_self_approval": True})
        await desk.do(do.Rotate(acme), "Both")
        await desk.do(do.Confirm(acme), "Both")
        await desk.approve(acme, "Both")
        assert desk.case(acme).approved


class TestTheModelOnlyProposes:
    async def test_it_cannot_approve_click_finish_or_export(self, make_desk):
        desk = make_desk(people=[*PEOPLE, BOTH])
        acme = await desk.confirmed()
        with refused("approval_channel"):
            desk.act(do.Decide(desk.case(acme).request.id, True), "Both", Channel.MODEL)
        await desk.approve(acme)
        for action in do.Done(acme), do.Accept(1):
            with refused("needs_a_person"):
                desk.act(action, "Both", Channel.MODEL)
        with refused("export_channel"):
            export(desk, acme, Channel.MODEL)

    @pytest.mark.parametrize("later", [False, True])
    async def test_what_cannot_be_undone_waits_for_a_click(self, desk, later):
        acme = await desk.emailed()
        action = do.Confirm(acme)
        action = do.Later(desk.clock.now + timedelta(hours=1), action) if later else action
        await desk.do(action, channel=Channel.MODEL)
        await desk.wait(hours=2)
        assert desk.case(acme).status is Status.EMAILED
        assert [proposal.actions for proposal in desk.proposals()] == [(action,)]

    async def test_its_reading_never_overrides_a_refused_login(self, desk):
        acme = await desk.emailed(host="acme.example", account="bank")
        await desk.reply(acme, reading=Reading(Intent.INSTALLED), verified=True)
        assert desk.case(acme).status is Status.WAITING


class TestSecrets:
    async def test_no_private_key_or_token_is_stored_or_sent_in_clear(self, desk):
        acme = await desk.confirmed()
        token = TOKEN.search(body(desk.mails_to("approver@")[0]))[0]
        new_key = desk.case(acme).latest.new_key
        private = desk.store.read(lambda work: keyring.pair(work.tx, work.vault, new_key)).private
        pasted = generate(Algorithm.ED25519).private.decode()
        await desk.do(do.Note(acme, f"See {token} and {pasted}"))
        await desk.approve(acme)

        stored = b"".join(path.read_bytes() for path in desk.settings.data_dir.glob("releve.db*"))
        said = "".join(message.text for _, message in desk.messages)
        mailed = "".join(map(body, desk.mails))
        key_lines = [private.decode().splitlines()[3], pasted.splitlines()[3]]
        assert [secret for secret in [token, *key_lines] if secret.encode() in stored] == []
        assert [secret for secret in [token, *key_lines] if secret in said] == []
        assert [secret for secret in key_lines if secret in mailed] == []

    async def test_each_approver_has_their_own_token(self, desk):
        await desk.confirmed()
        tokens = [TOKEN.search(body(desk.mails_to(to)[0]))[0] for to in ("approver@", "security@")]
        assert tokens[0] != tokens[1]


class TestStatusNeverGoesBack:
    async def test_a_late_reply_or_a_stale_reminder_undoes_no_confirmation(self, desk):
        acme = await desk.emailed()
        desk.act(do.Remind(acme))
        desk.act(do.Confirm(acme))
        await desk.reply(acme, "What is this about?")
        case = desk.case(acme)
        assert (case.status, case.reminders, len(desk.mails_to("acme"))) == (Status.CONFIRMED, 0, 1)

    async def test_next_years_rotation_has_its_own_counters(self, desk):
        acme = await desk.emailed(**REHEARSAL)
        await desk.wait(days=3)
        await desk.do(do.Confirm(acme))
        await desk.approve(acme)
        first = desk.case(acme).latest
        await desk.wait(hours=24 * 306)
        second = desk.case(acme).latest
        assert (first.reminders, first.status) == (1, Status.ACTIVATED)
        assert (second.reminders, second.status) == (0, Status.EMAILED)
        assert second.old_key == first.new_key != second.new_key


class TestOneCommit:
    async def test_state_journal_and_effects_stand_or_fall_together(self, desk):
        acme = desk.add()
        before = desk.journal()

        def crash(work):
            perform(work, do.Rotate(acme), desk.actor())
            raise RuntimeError

        with pytest.raises(RuntimeError):
            desk.store.write(crash)
        assert (desk.case(acme).latest, desk.journal()) == (None, before)
        assert desk.store.read(lambda work: outbox.pending(work.tx)) == []

    async def test_nothing_is_marked_sent_before_the_server_took_it(self, desk):
        acme = desk.add()
        desk.mail_fault = Unavailable("connection refused")
        with pytest.raises(Unavailable):
            await desk.do(do.Rotate(acme))
        assert (desk.case(acme).status, desk.journal("mail_sent")) == (Status.NEW, [])

        desk.mail_fault = None
        desk.restart()
        await desk.settle()
        assert (desk.case(acme).status, len(desk.mails_to("acme"))) == (Status.EMAILED, 1)

    async def test_a_mail_that_the_server_did_not_take_stays_owed(self, desk):
        acme = await desk.emailed()
        desk.mail_fault = Unavailable("connection refused")
        with pytest.raises(Unavailable):
            await desk.do(do.Remind(acme))
        assert desk.case(acme).reminders == 0
        desk.mail_fault = None
        await desk.settle()
        assert (desk.case(acme).reminders, len(desk.mails_to("acme"))) == (1, 2)


class TestProvenVouchedSimulated:
    def label(self, desk, number):
        return status_view.label(texts_for(desk.settings), desk.case(number))

    async def test_each_is_its_own_record_and_says_so(self, desk):
        proven, vouched = await desk.confirmed("Acme", **REHEARSAL), await desk.emailed("Beta")
        await desk.do(do.Confirm(vouched))
        assert self.label(desk, proven) == "Confirmed (proven)"
        assert self.label(desk, vouched) == "Confirmed (vouched)"
        assert "not proven; vouched for by Operator" in desk.told(APPROVER)[-1]

        await desk.approve(proven)
        assert self.label(desk, proven) == "Activated (SIMULATED)"
        assert desk.journal("activated")[0].facts["basis"] == Basis.SIMULATED
        assert all("REHEARSAL" in body(mail) for mail in desk.mails_to("acme"))

    async def test_a_rehearsal_cannot_pass_for_a_rotation(self, desk):
        with refused("simulated_needs_test"):
            desk.add(target="simulated")
        acme = await desk.confirmed(**REHEARSAL)
        await desk.approve(acme)
        with refused("rehearsed"):
            desk.act(do.Set(acme, {"test": False, "target": "manual"}))

    async def test_a_simulated_default_target_activates_no_real_row(self, desk):
        acme = await desk.emailed()
        desk.restart(activation={"default_target": "simulated"})
        await desk.do(do.Confirm(acme))
        await desk.approve(acme)
        assert desk.case(acme).latest.escalation == "bad_target"


class TestExpiry:
    async def test_an_expired_key_raises_an_alarm_and_stays_in_use(self, desk):
        acme = await desk.confirmed(**REHEARSAL)
        await desk.approve(acme)
        key = desk.case(acme).connection.active_key
        await desk.wait(hours=24 * 367)
        assert any("key EXPIRED on 4 January 2028" in body(m) for m in desk.mails_to("security@"))
        assert desk.case(acme).connection.active_key == key
        assert desk.store.read(lambda work: keyring.find(work.tx, key)).held


class TestBulk:
    async def test_the_first_scheduled_scan_waits_for_one_click(self, desk):
        desk.add()
        await desk.wait(days=2)
        [proposal] = desk.proposals()
        assert (proposal.reason, desk.mails_to("acme")) == ("first_scan", [])
        await desk.do(do.Accept(proposal.id))
        desk.add("Beta")
        await desk.wait(days=1)
        assert (len(desk.mails_to("acme")), len(desk.mails_to("beta"))) == (1, 1)

    @pytest.mark.parametrize("asked", ["scan", "batch"])
    async def test_mail_to_many_waits_for_a_click_but_their_reminders_do_not(
        self, make_desk, asked
    ):
        desk = make_desk(policy={"bulk_limit": 2})
        await desk.do(do.Scan())
        numbers = [desk.add(f"P{n}") for n in range(3)]
        if asked == "scan":
            await desk.do(do.Scan())
        else:
            desk.store.write(perform_all, [do.Rotate(n) for n in numbers], desk.actor())
            await desk.settle()
        assert desk.mails_to("sftp@") == []
        await desk.do(do.Accept(desk.proposals()[0].id))
        await desk.wait(days=3)
        assert (len(desk.mails_to("sftp@")), desk.proposals()) == (6, [])


class TestNothingWaitsInSilence:
    async def test_the_alarm_repeats_widens_and_lets_anyone_click(self, desk):
        acme = await desk.emailed()
        await desk.reply(acme)
        accept = do.Accept(desk.proposals()[0].id)
        await desk.wait(days=1)
        assert "Acme replied" in desk.told(OPERATOR)[-1]
        assert desk.told(APPROVER) == []
        with refused("operators_click"):
            desk.act(accept, APPROVER)

        await desk.wait(days=2)
        assert ["Acme replied" in text for text in desk.told(APPROVER)] == [True, True]
        await desk.do(accept, APPROVER)
        with refused("own_rotation"):
            await desk.approve(acme, APPROVER)

    async def test_a_weekend_does_not_count(self, desk):
        await desk.wait(hours=24 * 4)
        acme = await desk.confirmed()
        await desk.approve(acme)
        await desk.wait(days=3)
        with refused("not_operator"):
            desk.act(do.Done(acme), APPROVER)
        await desk.wait(days=1)
        await desk.do(do.Done(acme), APPROVER)
        assert desk.case(acme).status is Status.ACTIVATED

    async def test_silent_approvers_are_chased_and_asked_anew(self, desk):
        acme = await desk.confirmed()
        first = desk.case(acme).request
        await desk.wait(hours=23)
        assert desk.journal("approval_chased") == []
        await desk.wait(hours=1)
        assert any("for 24 hours" in mail["Subject"] for mail in desk.mails_to("security@"))
        await desk.wait(days=6)
        with pytest.raises(Refusal):
            desk.act(do.Decide(first.id, True), APPROVER)
        await desk.approve(acme)
        assert desk.case(acme).approved
