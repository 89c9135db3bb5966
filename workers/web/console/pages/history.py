"""Reviews and changes."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import get_args

from starlette.responses import Response

from enrich.models.history import ChangeKind, Review
from enrich.rules.fields import get_field
from tasks.console import search
from tasks.history import changes, reviews
from workers.lists.writer import MEDIA_TYPES, encode_table
from workers.web.console.context import PageContext
from workers.web.console.routing import PageRouter

_CHANGE_FILTERS = ("since", "kind", "field", "segment")
_DEFAULT_PERIOD = timedelta(days=30)

pages = PageRouter()


@pages.add("/console/reviews")
def show_review(context: PageContext, decided: Review | None = None) -> Response:
    page = reviews.list_reviews(*context.caller, context.subject, context.select("cursor") | {"limit": 1})
    return context.render("reviews.html", page=page, decided=decided)


@pages.add("/console/reviews/{review_id:int}", "POST")
def decide_review(context: PageContext, review_id: int) -> Response:
    decision = {"candidate_id": context.get("candidate_id") or None}
    return show_review(context, reviews.decide_review(*context.caller, context.subject, review_id, decision))


@pages.add("/console/reviews/{review_id:int}/reopen", "POST")
def reopen_review(context: PageContext, review_id: int) -> Response:
    reviews.reopen_review(*context.caller, context.subject, review_id)
    return show_review(context)


@pages.add("/console/changes")
def list_changes(context: PageContext) -> Response:
    filters = context.select(*_CHANGE_FILTERS)
    if not (context.get_all("since") or context.get("cursor")):
        filters["since"] = str(datetime.now(UTC).date() - _DEFAULT_PERIOD)
    query = filters | context.select("cursor") | {"limit": search.PAGE_SIZE}
    page = changes.list_changes(*context.caller, context.subject, query)
    names = search.get_entity_names(*context.caller, [change.entity for change in page.changes])
    return context.render("changes.html", page=page, names=names, filters=filters, kinds=get_args(ChangeKind))


@pages.add("/console/changes/download")
def download_changes(context: PageContext) -> Response:
    subject, query = context.subject, context.select(*_CHANGE_FILTERS)
    # Read before the response starts, so that a refusal is an error page.
    first_page = changes.list_changes(*context.caller, subject, query)

    def iterate_rows() -> Iterator[list[object]]:
        page = first_page
        while True:
            names = search.get_entity_names(*context.caller, [change.entity for change in page.changes])
            for it in page.changes:
                values = map(get_field(it.field, subject).format_value, (it.old_value, it.new_value))
                changed_at = it.changed_at.isoformat(timespec="seconds")
                yield [
                    names.get(it.entity),
                    it.entity,
                    it.ref,
                    it.kind,
                    it.field,
                    *values,
                    it.source,
                    changed_at,
                ]
            if not page.has_more:
                return
            page = changes.list_changes(*context.caller, subject, query | {"cursor": page.next_cursor})

    columns = ["name", "entity", "ref", "kind", "field", "old_value", "new_value", "source", "changed_at"]
    chunks = encode_table("csv", columns, iterate_rows(), bom="auto")
    return context.send_file(f"{subject}-changes.csv", MEDIA_TYPES["csv"], chunks)
