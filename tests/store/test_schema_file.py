from scripts.dump_schema import SCHEMA_FILE, dump_schema


def test_schema_file_matches_the_migrations(deploy):
    migrated_schema = dump_schema(deploy(only=()).env["ENRICH_DATABASE_URL"])
    assert SCHEMA_FILE.read_text() == migrated_schema, "store/schema.sql is outdated: run `make schema`"
