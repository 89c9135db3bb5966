"""The template environment, and the filters that format values for people."""

from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from zlib import crc32

from jinja2 import Environment, PackageLoader, StrictUndefined

from enrich.answers import Value
from enrich.rules.fields import FIELDS, get_field
from enrich.rules.runs.item_results import USABLE
from enrich.subjects import SUBJECTS
from workers.cli.terminal import format_count
from workers.web.console import charts
from workers.web.console.labels import TRIAL_ROW_COUNT, describe_reason, format_label, format_source

_CENT = Decimal("0.01")


def format_dollars(amount: Decimal | None) -> str:
    """Amounts below ten cents keep up to four decimals, since a lookup can cost less than a cent."""
    if amount is None:
        return "–"
    rounded = round(Decimal(amount), 2 if abs(amount) >= 10 * _CENT else 4)
    return f"${rounded:,.2f}" if rounded % _CENT == 0 else f"${rounded.normalize():f}"


def format_date(moment: datetime) -> str:
    return f"{moment.day} {moment:%b %Y}"


def format_time(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{format_date(moment)}, {moment:%H:%M} UTC"


def format_value(value: Value | None, field_name: str, subject: str) -> str:
    return get_field(field_name, subject).format_value(value)


def shorten_url(text: str) -> str:
    return text.removeprefix("https://").removeprefix("www.")


def sort_columns(field_names: Iterable[str], subject: str) -> list[str]:
    """Return the fields that a table can show as text, most informative first."""
    fields = [get_field(name, subject) for name in field_names]
    return [field.name for field in sorted(fields, key=lambda it: it.table_rank) if not field.is_image]


def get_media_path(url: str) -> str:
    """The content security policy allows only this origin, which may differ from `ENRICH_PUBLIC_URL`."""
    return "/media/" + url.rpartition("/media/")[2]


def _hash_static_files() -> str:
    files = sorted(Path(__file__).with_name("static").iterdir())
    return f"{crc32(b''.join(file.read_bytes() for file in files)):x}"


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(
    dollars=format_dollars,
    count=format_count,
    number="{:,}".format,
    date=format_date,
    time=format_time,
    label=format_label,
    source=format_source,
    reason=describe_reason,
    value=format_value,
    shorten_url=shorten_url,
    sort_columns=sort_columns,
    media_path=get_media_path,
)
templates.globals.update(
    static_version=_hash_static_files(),
    charts=charts,
    get_field=get_field,
    FIELDS=FIELDS,
    SUBJECTS=SUBJECTS,
    USABLE=USABLE,
    TRIAL_ROW_COUNT=TRIAL_ROW_COUNT,
)
