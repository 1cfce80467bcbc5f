"""Bringing a database to this release's schema."""

from pathlib import Path

from sqlalchemy import Engine, inspect, text

from bot.faults import Refusal

MIGRATIONS = Path(__file__).parent / "migrations"


def known_revisions() -> list[str]:
    """From the file names, since importing Alembic would slow every command down."""
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/*.py"))


def revision_of(engine: Engine) -> str | None:
    with engine.connect().execution_options(readonly=True) as tx:
        if not inspect(tx).has_table("alembic_version"):
            return None
        revision: str | None = tx.scalar(text("SELECT version_num FROM alembic_version"))
        return revision


def upgrade(engine: Engine) -> None:
    found, known = revision_of(engine), known_revisions()
    if found == known[-1]:
        return
    if found and found not in known:
        raise Refusal("refusal.newer_database", found=found, known=known[-1])

    from alembic import command
    from alembic.config import Config

    with engine.begin() as tx:
        config = Config(attributes={"connection": tx})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
