"""The mailbox's loops: one poller for the inbox, one for Junk, and the handler behind them."""

from typing import TYPE_CHECKING

from bot.intake.arrivals import Arrivals
from bot.intake.handler import Handler
from bot.intake.poller import Poller
from bot.mail.imap import Account
from bot.store.database import Store
from bot.supervision import Loop

if TYPE_CHECKING:
    from bot.agents.orchestrator.main import Orchestrator


def mailbox_loops(store: Store, orchestrator: Orchestrator | None) -> list[Loop]:
    account, arrivals = Account.of(store.settings), Arrivals(store)
    inbox = Poller(store, account, arrivals, junk=False)
    junk = Poller(store, account, arrivals, junk=True)
    handler = Handler(store, arrivals, orchestrator.read_reply if orchestrator else None)
    patience = 900 + store.settings.mail.imap.poll_seconds
    return [
        Loop("imap", "imap", inbox.turn, inbox.close, patience),
        Loop("imap_junk", "imap", junk.turn, junk.close, patience),
        Loop("intake", "daemon", handler.turn, arrivals.close, patience=900),
    ]
