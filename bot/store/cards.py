"""The approval cards that still ask their question on someone's screen."""

from dataclasses import asdict, dataclass

from sqlalchemy import BigInteger, Column, Integer, Table, Text, select

from bot.rotation.model import Language
from bot.store.schema import Tx, choice, metadata

cards = Table(
    "telegram_cards",
    metadata,
    Column("chat", BigInteger, primary_key=True),
    Column("message", BigInteger, primary_key=True),
    Column("request", Integer, nullable=False),
    Column("language", choice(Language), nullable=False),
    Column("text", Text, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Card:
    chat: int
    message: int
    request: int
    language: Language
    text: str


def add(tx: Tx, card: Card) -> None:
    remove(tx, card.chat, card.message)
    tx.execute(cards.insert(), asdict(card))


def remove(tx: Tx, chat: int, message: int) -> None:
    tx.execute(cards.delete().where(cards.c.chat == chat, cards.c.message == message))


def in_chats(tx: Tx, private: int) -> list[Card]:
    """In that person's chat, and in the group."""
    query = select(cards).where((cards.c.chat == private) | (cards.c.chat < 0))
    return [Card(*row) for row in tx.execute(query)]
