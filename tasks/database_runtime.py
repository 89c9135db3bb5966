"""The part of a process's runtime that is cheap to import: its settings and its Postgres pool."""

from config import Settings
from store.database import Database


class DatabaseRuntime:
    """An operation that takes this type uses no vendor, Redis or Celery app.

    A command that calls only such operations does not import those, which halves its start time.
    """

    def __init__(self, settings: Settings) -> None:
        database_url, _ = settings.server_urls
        self.settings = settings
        self.db = Database(database_url)

    def close(self) -> None:
        self.db.close()
