"""Conformance samples for the finders, the verifiers and Apollo."""

from providers.conformance import Sample, Samples

DOMAIN = "brindlewick.example"
EMAIL = f"odile.ferrant@{DOMAIN}"
OTHER_EMAIL = "casimir.thole@harrowgate.example"
CONTACT = {"first_name": "Odile", "last_name": "Ferrant", "company_domain": DOMAIN}
_VERIFIER = {
    "question": {"email": EMAIL},
    "expected": {"email_check": {"address": EMAIL, "deliverability": "deliverable"}},
}
_FINDER = {"question": CONTACT, "also_known": {"full_name": "Odile Ferrant"}}
_HUNTER_FAILURES = {
    "throttled": Sample({"errors": [{"id": "too_many_requests", "details": "Slow down."}]}, 429),
    "bad_key": Sample({"errors": [{"id": "authentication_failed"}]}, 401),
    "no_credits": Sample({"errors": [{"id": "payment_required"}]}, 402),
}
_APOLLO_FAILURES = {
    "throttled": Sample({"error_details": {"code": "USAGE.RATE_LIMIT.PLATFORM_RATE_LIMIT"}}, 429),
    "bad_key": Sample(b"Invalid access credentials.", 401),
    "no_credits": Sample({"error_details": {"code": "BILLING.LIMIT.CREDITS_EXHAUSTED"}}, 422),
}
_ZEROBOUNCE_ERROR = Sample({"error": "Invalid API key, or the account ran out of credits"})


def build_hunter_finder_reply(email=EMAIL, **changes):
    record = {
        "email": email,
        "accept_all": False,
        "source_type": "found",
        "verification": {"status": "valid"},
    }
    return Sample({"data": record | changes})


def build_prospeo_reply(email=EMAIL, name="Odile Ferrant", company=None, **changes):
    person = {"full_name": name, "email": {"status": "VERIFIED", "revealed": True, "email": email} | changes}
    return Sample({"error": False, "person": person, "company": company or {"domain": DOMAIN}})


def build_apollo_reply(**changes):
    person = {
        "name": "Odile Ferrant",
        "title": "Head of Glazes",
        "email": EMAIL,
        "email_status": "verified",
        "match_confidence": "high",
        "organization": {"name": "Brindlewick Kilns", "primary_domain": DOMAIN},
    }
    return Sample({"person": person | changes})


def build_prospeo_error(code, status=400, headers=None):
    return Sample({"error": True, "error_code": code}, status, headers or {})


EMAIL_SAMPLES = {
    "apollo.company": Samples(
        question={"domain": DOMAIN},
        match=Sample(
            {"organization": {"name": "Kilns", "primary_domain": DOMAIN, "estimated_num_employees": 240}}
        ),
        expected={"domain": DOMAIN, "employee_range": "201-500", "employee_count": 240},
        required_keys=("primary_domain",),
        miss=Sample({}),
        wrong_entity=Sample({"organization": {"name": "Harrowgate", "primary_domain": "harrowgate.example"}}),
        **_APOLLO_FAILURES,
    ),
    "prospeo.email": Samples(
        match=build_prospeo_reply(),
        expected={"email": EMAIL},
        required_keys=("person", "full_name", "email", "status", "revealed"),
        miss=build_prospeo_error("NO_MATCH"),
        wrong_entity=build_prospeo_reply(OTHER_EMAIL, "Casimir Thole"),
        throttled=build_prospeo_error("RATE_LIMITED", 429, {"x-minute-reset-seconds": "12"}),
        bad_key=build_prospeo_error("INVALID_API_KEY"),
        no_credits=build_prospeo_error("INSUFFICIENT_CREDITS"),
        **_FINDER,
    ),
    "hunter.email": Samples(
        match=build_hunter_finder_reply(),
        expected={"work_email": {"address": EMAIL, "status": "valid", "deliverability": "unknown"}},
        required_keys=("data", "email", "accept_all"),
        miss=build_hunter_finder_reply(None),
        wrong_entity=build_hunter_finder_reply(OTHER_EMAIL),
        **_FINDER,
        **_HUNTER_FAILURES,
    ),
    "apollo.person": Samples(
        match=build_apollo_reply(),
        expected={"title": "Head of Glazes", "company_domain": DOMAIN},
        required_keys=("person", "title", "email"),
        miss=Sample(
            {"person": {"first_name": "Odile", "title": None, "email": None, "match_confidence": "none"}}
        ),
        wrong_entity=build_apollo_reply(name="Casimir Thole", email=OTHER_EMAIL),
        **_FINDER,
        **_APOLLO_FAILURES,
    ),
    "millionverifier.verify": Samples(
        match=Sample({"email": EMAIL.upper(), "result": "ok", "error": ""}),
        required_keys=("email", "result"),
        miss=Sample({"email": EMAIL, "result": "unknown", "error": ""}),
        wrong_entity=Sample({"email": OTHER_EMAIL, "result": "ok", "error": ""}),
        throttled=Sample(b"", 429),
        bad_key=Sample({"result": "error", "credits": 0, "error": "Apikey not found"}),
        no_credits=Sample({"result": "error", "credits": 0, "error": "Insufficient credits"}),
        **_VERIFIER,
    ),
    "zerobounce.verify": Samples(
        match=Sample({"address": EMAIL, "status": "valid", "sub_status": ""}),
        required_keys=("address", "status"),
        miss=Sample({"address": EMAIL, "status": "unknown", "sub_status": "greylisted"}),
        wrong_entity=Sample({"address": OTHER_EMAIL, "status": "valid"}),
        throttled=Sample(b"", 429),
        bad_key=[_ZEROBOUNCE_ERROR, Sample({"Credits": -1})],
        no_credits=[_ZEROBOUNCE_ERROR, Sample({"Credits": "0"})],
        **_VERIFIER,
    ),
    "hunter.verify": Samples(
        match=Sample({"data": {"email": EMAIL, "status": "valid"}}),
        required_keys=("data", "email", "status"),
        miss=Sample({"data": {"email": EMAIL, "status": "unknown"}}),
        wrong_entity=Sample({"data": {"email": OTHER_EMAIL, "status": "valid"}}),
        **_VERIFIER,
        **_HUNTER_FAILURES,
    ),
}
