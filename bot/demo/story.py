"""Ten days of a rotation season. Each line is said only once the daemon has made it true."""

from collections.abc import Callable
from datetime import timedelta

from bot.demo.mail_servers import reply_to
from bot.demo.partners import Partner, load_partners, upload
from bot.demo.world import APPROVER, APPROVER_ADDRESS, OPERATOR, PATIENCE, World
from bot.faults import Refusal
from bot.keys.private import generate
from bot.keys.tokens import TOKEN
from bot.rotation.model import Algorithm, Basis, Rotation, Status

_PAYMENTS = b"<Document>one day's payments</Document>\n"


class Story:
    def __init__(self, world: World, tell: Callable[[str, bool], None]) -> None:
        """`tell` gets each line, and whether it is a heading."""
        self.world = world
        self.t = world.texts
        self._tell = tell
        self.partners = load_partners(world)
        self.acme, self.beta, self.gamma, self.delta, self.epsilon, self.zeta = self.partners

    async def play(self) -> None:
        scenes = {
            0: (self.first_scan, self.one_confirms, self.one_is_wrong, self.one_is_away),
            1: (self.one_sends_a_key,),
            3: (self.one_is_silent,),
            7: (self.an_old_key_goes,),
            8: (self.their_old_key_goes,),
            10: (self.one_never_answers, self.a_file_is_sent),
        }
        async with self.world.running():
            for day in range(max(scenes) + 1):
                await (self.world.next_day() if day else self.world.quiet())
                if day in scenes:
                    self._tell(self.t("demo.day", number=day, day=self.world.store.now()), True)
                for scene in scenes.get(day, ()):
                    try:
                        await scene()
                    except TimeoutError:
                        raise Refusal("demo.failed", scene=scene.__name__) from None

    def say(self, code: str, partner: Partner | None = None, /, **facts: object) -> None:
        self._tell(self.t(f"demo.{code}", name=partner and partner.name, **facts), False)

    def rotation(self, partner: Partner) -> Rotation:
        rotation = self.world.case(partner.name).latest
        assert rotation
        return rotation

    async def reaches(self, partner: Partner, status: Status) -> None:
        await self.world.until(lambda: self.world.case(partner.name).status is status)

    async def press(self, person: int, about: str, button: str) -> None:
        telegram, label = self.world.telegram, self.t(f"button.{button}")

        def cards() -> list[int]:
            shown = telegram.screens[person].values()
            return [card.id for card in shown if about in card.text and label in card.labels]

        card = (await telegram.until(cards, PATIENCE))[-1]
        telegram.press(person, telegram.screens[person][card], label)

    async def first_scan(self) -> None:
        await self.world.until(lambda: not any(partner.mails for partner in self.partners))
        await self.press(OPERATOR, self.acme.name, "accept")
        self.say("first_scan", count=len(self.partners))
        for partner in self.partners:
            await self.reaches(partner, Status.EMAILED)
        self.say("mailed")

    async def one_confirms(self) -> None:
        self.acme.install()
        await self.acme.reply("Hello,\n\nThe key is installed.")
        await self.world.until(lambda: self.rotation(self.acme).confirmation is Basis.PROVEN)
        self.say("confirms", self.acme)
        await self.press(APPROVER, self.acme.name, "approve")
        await self.reaches(self.acme, Status.ACTIVATED)
        self.say("approved_by_button", self.acme)

    async def one_is_wrong(self) -> None:
        await self.gamma.reply("Done.")
        await self.world.until(
            lambda: "login_refused" in self.world.case(self.gamma.name).questions
        )
        await self.press(OPERATOR, self.t("template.login_refused"), "accept")
        await self.world.until(lambda: len(self.gamma.mails) == 2)
        self.say("wrong", self.gamma)

    async def one_is_away(self) -> None:
        back = self.world.store.now().date() + timedelta(days=14)
        await self.delta.reply(
            f"I am out of the office until {back.day} {back:%B %Y}.",
            Subject=f"Automatic reply: {self.delta.mails[0]['Subject']}",
            Auto_Submitted="auto-replied",
        )
        await self.press(OPERATOR, self.t("action.hold", until=back), "accept")
        await self.world.until(lambda: self.rotation(self.delta).promised_for == back)
        await self.reaches(self.delta, Status.EMAILED)
        self.say("away", self.delta, day=back)

    async def one_sends_a_key(self) -> None:
        new = generate(Algorithm.ED25519)
        await self.zeta.reply(f"Here is our new key:\n\n{new.public.openssh('zeta')}")
        await self.press(APPROVER, new.public.fingerprint, "approve")
        await self.reaches(self.zeta, Status.ACTIVATED)
        await upload(self.world.ours, self.zeta.account, new.private, "statement.xml", _PAYMENTS)
        self.say("inbound", self.zeta)
        self.beta.install()

    async def one_is_silent(self) -> None:
        beta, outgoing = self.beta, self.world.mail.outgoing
        await self.world.until(lambda: self.rotation(beta).confirmation and len(beta.mails) == 1)
        self.say("silent", beta)
        request = await outgoing.wait_for(
            APPROVER_ADDRESS, lambda m: beta.name in m["Subject"] and TOKEN.search(m["Subject"])
        )
        await self.world.mail.deliver(reply_to(request, self.t("approval.yes")))
        await self.reaches(beta, Status.ACTIVATED)
        self.say("approved_by_mail", beta)

    async def an_old_key_goes(self) -> None:
        await self.world.until(lambda: self.rotation(self.acme).release_asked_at)
        self.acme.remove_old_key()
        await self.acme.reply("The old key is removed.")
        await self.world.until(lambda: self.rotation(self.acme).retired_at)
        await self.world.until(lambda: self.rotation(self.acme).release is Basis.PROVEN)
        self.say("retired", self.acme)
        self.gamma.install()
        await self.gamma.reply("Sorry, it was on the test server. It is installed now.")
        await self.reaches(self.gamma, Status.CONFIRMED)
        self.say("mended", self.gamma)

    async def their_old_key_goes(self) -> None:
        zeta = self.zeta
        await self.world.until(lambda: not self.world.ours.accepts(zeta.account, zeta.old.public))
        self.say("inbound_retired", zeta)

    async def one_never_answers(self) -> None:
        epsilon = self.epsilon
        await self.reaches(epsilon, Status.ESCALATED)
        await self.world.mail.outgoing.wait_for(
            APPROVER_ADDRESS, lambda m: epsilon.name in m["Subject"]
        )
        self.say("escalated", epsilon, reminders=len(epsilon.mails) - 1)

    async def a_file_is_sent(self) -> None:
        server, acme = self.world.theirs, self.acme
        await upload(server, acme.account, acme.job_key.read_bytes(), "payments.xml", _PAYMENTS)
        used = server.logins[-1][1].fingerprint
        arrived = (server.folder / "payments.xml").read_bytes() == _PAYMENTS
        if not arrived or used != self.rotation(acme).new_key:
            raise Refusal("demo.failed", scene="a_file_is_sent")
        self.say("transferred", acme, fingerprint=used)
