"""The console's wording for the API's names and codes."""

from providers.registry import SOURCES

TRIAL_ROW_COUNT = 20

_LABELS = {
    "company": "Companies",
    "people": "People",
    "linkedin_url": "LinkedIn",
    "twitter_url": "Twitter",
    "naics_code": "NAICS code",
    "employee_range": "Employees",
    "revenue_range": "Revenue",
    "founded_year": "Founded",
    "fullenrich": "FullEnrich",
    "millionverifier": "MillionVerifier",
    "zerobounce": "ZeroBounce",
    "ref": "Your ID",
    "known": "Known fields",
    "unresolved": "Not filled",
    "ai": "AI model",
}

_REASONS = {
    "no_match": "No source knows it",
    "no_value": "No source has this value",
    "rejected": "Only other entities matched",
    "ambiguous": "Several share this name",
    "name_only": "Matched by name only",
    "missing_input": "The row has too little input",
    "conflicting_identity": "The inputs contradict each other",
    "no_source": "No vendor with a key supplies it",
    "budget": "Stopped by a cap",
    "max_field_cost": "Above the field's cost limit",
    "deadline": "Stopped by the deadline",
    "unauthorized": "The vendor refused the key",
    "out_of_credits": "The vendor has no credits left",
    "unavailable": "The source was unavailable",
    "throttled": "The vendor throttled the calls",
    "unknown": "The outcome is unknown",
    "opted_out": "The person opted out",
    "suppressed": "The person was erased",
    "corrected": "Cleared by a correction",
    "known": "Already in your list",
    "current": "Given in your list",
    "pending": "Pending",
}

NOTICES = {
    "cancelled": "The run is cancelled. Nothing more is bought.",
    "corrected": "The correction is saved. It outlives every refresh.",
    "deleted": "Deleted.",
    "revoked": "The key is revoked, and its sessions have ended.",
    "saved": "Saved.",
}


def format_label(name: str) -> str:
    if name.startswith("ai."):
        return f"{format_label(name.removeprefix('ai.'))} (AI)"
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def format_source(source: str) -> str:
    kind, _, author = source.partition(":")
    if kind in ("correction", "review", "user"):
        return f"{kind.capitalize()} by {author}" if kind != "user" else author
    return format_label(source.partition(".")[0]) if source in SOURCES else source


def describe_reason(reason: str) -> str:
    return _REASONS.get(reason) or format_label(reason)
