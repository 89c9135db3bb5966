"""One module for each group of commands, in the order of `enrich --help`."""

from workers.cli.commands import (
    admin,
    ai_fields,
    backup,
    costs,
    demo,
    enrich,
    entities,
    events,
    fleet,
    history,
    privacy,
    records,
    reports,
    runs,
    segments,
    tenants,
)

COMMANDS = (
    demo,
    enrich,
    runs,
    reports,
    costs,
    entities,
    ai_fields,
    privacy,
    records,
    history,
    segments,
    events,
    fleet,
    admin,
    backup,
    tenants,
)
