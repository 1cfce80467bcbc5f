"""Every table, for code that handles the database as a whole."""

import importlib
import pkgutil

from sqlalchemy import MetaData

import bot.store
from bot.store.schema import metadata


def all_tables() -> MetaData:
    for module in pkgutil.iter_modules(bot.store.__path__, "bot.store."):
        importlib.import_module(module.name)
    return metadata
