"""Regenerate `store/schema.sql` from the migrations. Run it with `make schema`."""

import re
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from config import Settings
from store import schema
from store.database import Database
from workers.local.servers.binaries import ensure_installed
from workers.local.servers.lifecycle import open_servers
from workers.local.servers.postgres import Postgres

SCHEMA_FILE = Path(schema.__file__).with_suffix(".sql")
_HEADER = "-- The schema after all migrations, for reference. Do not edit: `make schema` regenerates it.\n\n"
_DUMP_METADATA = re.compile(r"(?m)^(--.*|\\(un)?restrict .*|SET \w+ = .*;|SELECT pg_catalog\.set_config.*)\n")


def dump_schema(database_url: str) -> str:
    pg_dump = ensure_installed(Postgres.package, Postgres.major) / "pg_dump"
    command = [pg_dump, "--schema-only", "--no-owner", "--no-privileges", database_url]
    dump = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    statements = _DUMP_METADATA.sub("", dump).replace("public.", "")
    return _HEADER + re.sub(r"\n{3,}", "\n\n", statements).strip() + "\n"


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        open_servers(Settings(home=Path(home), database_url=None, redis_url=None)) as settings,
    ):
        database_url, _ = settings.server_urls
        with closing(Database(database_url)) as database:
            database.transact(schema.upgrade_schema)
        SCHEMA_FILE.write_text(dump_schema(database_url))


if __name__ == "__main__":
    main()
