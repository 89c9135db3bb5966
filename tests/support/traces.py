"""Searching everything that a deployment stores for a person's identifiers."""

import base64
import random
import re
import string
from pathlib import Path
from urllib.parse import unquote_plus

_MESSAGE_BODY = re.compile(r'"body": "([A-Za-z0-9+/=]+)"')


def create_unique_person(picker, **attributes):
    """Return a person whose identifiers no other test uses, so that a search needs no tenant filter."""
    first_name, last_name = ("".join(random.choices(string.ascii_lowercase, k=9)) for _ in range(2))
    employer_domain = f"{''.join(random.choices(string.ascii_lowercase, k=9))}.example"
    unique_attributes = {
        "first_name": first_name.title(),
        "last_name": last_name.title(),
        "linkedin_slug": f"{first_name}-{last_name}",
        "twitter_handle": first_name,
        "employer_domain": employer_domain,
        "work_email": f"{first_name}.{last_name}@{employer_domain}",
        "picture": random.randrange(1, 2**20),
    }
    return picker.pick_person(**unique_attributes | attributes)


def find_traces(deployment, person, *avatar_urls):
    """Return the names of the tables, `redis` and `media` that contain an identifier or an avatar."""
    identifiers = [person.first_name, person.last_name, person.linkedin_slug, person.twitter_handle]
    identifiers += filter(None, [person.work_email, person.personal_email])
    options = [term.lower() for term in (*identifiers, *(Path(url).stem for url in avatar_urls))]
    options += [term.encode().hex() for term in options]  # Postgres prints bytea as hexadecimal.
    contents = _read_tables(deployment) | {"redis": _read_redis(deployment), "media": _read_media(deployment)}
    texts = {location: f"{text} {unquote_plus(text)}".lower() for location, text in contents.items()}
    return sorted(location for location, text in texts.items() if any(term in text for term in options))


def _read_tables(deployment):
    with deployment.runtime.db.engine.begin() as connection:
        execute = connection.exec_driver_sql
        tables = (
            execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()").scalars().all()
        )
        return {
            table: "\n".join(execute(f'SELECT CAST(t AS text) FROM "{table}" t').scalars())
            for table in tables
        }


def _read_redis(deployment):
    redis = deployment.runtime.redis
    readers = {
        b"none": lambda key: None,  # The key expired after the scan returned it.
        b"string": redis.get,
        b"hash": redis.hgetall,
        b"set": redis.smembers,
        b"list": lambda key: redis.lrange(key, 0, -1),
        b"zset": lambda key: redis.zrange(key, 0, -1),
        b"stream": redis.xrange,
    }
    text = str([(key, readers[redis.type(key)](key)) for key in redis.scan_iter(count=1000)])
    return text + str([base64.b64decode(body) for body in _MESSAGE_BODY.findall(text)])


def _read_media(deployment):
    files = [path for path in Path(deployment.runtime.settings.media_location).rglob("*") if path.is_file()]
    return str([(path, path.read_bytes()) for path in files])
