"""Invented replies in each vendor's wire format, and the conformance samples made of them."""

from dataclasses import replace

from providers.conformance import JOB_TOKEN, Sample, Samples, exchange
from tests.support.vendors.email_samples import EMAIL_SAMPLES

DOMAIN = "brindlewick.example"
NAME = "Brindlewick Kilns"
PAGE = "https://www.linkedin.com/company/brindlewick-kilns"
EMAIL = "odile.ferrant@brindlewick.example"
PROFILE = "https://www.linkedin.com/in/odile-ferrant"
BUSINESS_ID = "ab" * 16
RUN_ID = "trun_5150"
BATCH_ID = "7b0c1d2e-0000-4000-8000-00000000beef"
CONTACT = {"first_name": "Odile", "last_name": "Ferrant", "company_domain": DOMAIN}
_AS_HTML = {"Content-Type": "text/html"}


def fetch_scripted_reply(kind, lookup, *script):
    (reply,), _ = exchange(kind, [lookup], *script)
    return reply


def build_explorium_reply(status="success", credits=None, **body):
    usage = {} if credits is None else {"credit_usage": {"total_credits": credits}}
    return Sample({"response_context": {"request_status": status}, **usage, **body})


def build_explorium_matches(*ids, **more):
    return build_explorium_reply(
        matched_businesses=[{"input": {}, "business_id": id_} for id_ in ids], **more
    )


def build_explorium_row(business_id=BUSINESS_ID, **changes):
    record = {
        "business_id": business_id,
        "name": NAME,
        "business_description": "Makes electric kilns.",
        "website": f"https://www.{DOMAIN}",
        "linkedin_profile": PAGE,
        "business_logo": "https://images.example/kilns.png",
        "linkedin_industry_category": "machinery manufacturing",
        "naics_description": "Industrial Furnace Manufacturing",
        "number_of_employees_range": "201-500",
        "yearly_revenue_range": "25M-75M",
        "country_name": "united states",
        "region_name": "oregon",
        "city_name": "salem",
        "ticker": None,
    }
    return {"business_id": business_id, "data": record | changes}


def build_exa_text(*lines):
    details = "\n".join(f"- {line}" for line in lines)
    return (
        f"# {NAME}\n\n## About\n\nKilns.\n\n## Company Details\n{details}\n\n## Workforce\n- Employees: 240"
    )


def build_exa_result(domain=DOMAIN, properties=None, **changes):
    company = {
        "name": NAME,
        "foundedYear": 1998,
        "description": "Makes electric kilns.",
        "workforce": {"total": 240},
        "headquarters": {"address": "Salem", "city": "Salem", "postalCode": None, "country": "United States"},
        "financials": {"revenueAnnual": 31_000_000},
    }
    entity = {"id": "https://exa.ai/library/organization/k1ln", "type": "company"}
    return {
        "title": NAME,
        "url": f"https://{domain}/",
        "image": "https://images.example/kilns.png",
        "text": build_exa_text(
            "Industry: Machinery Manufacturing",
            f"Homepage: {domain}",
            "Aliases: brindlewick, bw kilns inc",
            f"LinkedIn: linkedin.com/company/{domain.split('.')[0]}-kilns",
        ),
        "entities": [entity | {"properties": company | (properties or {})}],
    } | changes


def build_exa_reply(*results, dollars=0.007):
    return Sample({"requestId": "r1", "results": results, "costDollars": {"total": dollars}})


def build_parallel_run(status, http_status=200):
    return Sample({"run_id": RUN_ID, "status": status}, http_status)


def build_parallel_basis(field, url, confidence="high", title=f"About {NAME}", excerpts=None):
    citation = {"url": url, "title": title, "excerpts": excerpts}
    return {"field": field, "confidence": confidence, "citations": [citation]}


def build_parallel_script(domain=DOMAIN, page=PAGE, basis=None):
    if basis is None:
        basis = [
            build_parallel_basis("domain", f"https://{domain}/about"),
            build_parallel_basis("linkedin_url", page, title=None),
        ]
    output = {"type": "json", "content": {"domain": domain, "linkedin_url": page}, "basis": basis}
    return [build_parallel_run("queued", 202), build_parallel_run("completed"), Sample({"output": output})]


def build_hunter_error(status, error_id, details="Refused.", **headers):
    return Sample({"errors": [{"id": error_id, "code": status, "details": details}]}, status, headers)


def build_hunter_company(**changes):
    record = {
        "id": "0c0ffee0",
        "name": NAME,
        "legalName": "Brindlewick Thermal LLC",
        "domain": DOMAIN,
        "site": {"emailAddresses": [EMAIL]},
        "category": {"sector": "Industrials", "industry": "Machinery"},
        "description": "Makes electric kilns.",
        "foundedYear": 1998,
        "location": "Salem, Oregon, United States",
        "geo": {"city": "Salem", "state": "Oregon", "country": "United States", "countryCode": "US"},
        "logo": "https://images.example/kilns.png",
        "linkedin": {"handle": "company/brindlewick-kilns"},
        "metrics": {"employees": "201-500", "annualRevenue": None},
    }
    return Sample({"data": record | changes, "meta": {}})


def build_hunter_person(first="Odile", last="Ferrant", title="Head of Glazes", **changes):
    record = {
        "id": "0ddba11",
        "name": {"fullName": first and f"{first} {last}", "givenName": first, "familyName": last},
        "email": EMAIL,
        "location": "Salem, Oregon, United States",
        "bio": "Fires things.",
        "avatar": "https://images.example/odile.jpg",
        "employment": {"domain": DOMAIN, "name": NAME, "title": title},
        "linkedin": {"handle": "odile-ferrant"},
        "twitter": {"handle": "odilef"},
    }
    return Sample({"data": record | changes, "meta": {}})


FULLENRICH_ACCEPTED = Sample({"enrichment_id": BATCH_ID})


def build_fullenrich_row(ref="c0", address=EMAIL, status="DELIVERABLE"):
    entry = address and {"email": address, "status": status}
    best = None if status in ("INVALID", "INVALID_DOMAIN") else entry
    contact_info = {"most_probable_work_email": best, "work_emails": entry and [entry]}
    return {"custom": {"job": JOB_TOKEN, "ref": ref}, "contact_info": contact_info}


def build_fullenrich_result(*rows, status="FINISHED", credits=1, **changes):
    result = {"id": BATCH_ID, "name": JOB_TOKEN, "status": status, "cost": {"credits": credits}, "data": rows}
    return Sample(result | changes, 402 if status == "CREDITS_INSUFFICIENT" else 200)


_STRANGER_ROW = build_fullenrich_row(address=f"casimir@{DOMAIN}") | {
    "profile": {"full_name": "Casimir Thole"}
}
_EXPLORIUM_REFUSALS = {
    "throttled": Sample({"error": "rate_limit", "retry_after": 12}, 429, {"Retry-After": "12"}),
    "bad_key": Sample({"details": "Unknown key"}, 401),
    "no_credits": Sample({"details": "You have insufficient credits for this call"}, 403),
}
_HUNTER_REFUSALS = {
    "throttled": build_hunter_error(403, "rate_limit"),
    "bad_key": build_hunter_error(401, "authentication_failed"),
    "no_credits": build_hunter_error(
        429, "too_many_requests", "No searches are left in this billing period."
    ),
}
_EXA = Samples(
    question={"domain": DOMAIN},
    match=build_exa_reply(build_exa_result()),
    expected={"industry": "Machinery Manufacturing", "founded_year": 1998},
    required_keys=("results", "url", "properties"),
    miss=build_exa_reply(),
    wrong_entity=build_exa_reply(build_exa_result("harrowgate.example")),
    throttled=Sample({"error": "Slow down"}, 429),
    bad_key=Sample({"tag": "INVALID_API_KEY"}, 401),
    no_credits=Sample({"tag": "NO_MORE_CREDITS"}, 402),
)

SAMPLES = {
    "explorium.match": Samples(
        question={"domain": DOMAIN},
        match=build_explorium_matches(BUSINESS_ID),
        expected={"explorium_id": BUSINESS_ID},
        required_keys=("matched_businesses", "business_id"),
        miss=build_explorium_matches(None),
        wrong_entity=build_explorium_matches("cd" * 16),
        **_EXPLORIUM_REFUSALS,
    ),
    "exa.resolve": replace(
        _EXA,
        question={"name": NAME, "country": "US"},
        expected={"domain": DOMAIN, "linkedin_url": PAGE},
        wrong_entity=build_exa_reply(build_exa_result("harrowgate.example", {"name": "Brindlewick Kites"})),
    ),
    "parallel.resolve": Samples(
        question={"domain": DOMAIN},
        match=build_parallel_script(),
        expected={"linkedin_url": PAGE},
        required_keys=("output", "content", "domain", "linkedin_url", "basis", "field", "url"),
        miss=build_parallel_script(None, None, basis=[]),
        wrong_entity=build_parallel_script(
            "harrowgate.example", "https://www.linkedin.com/company/harrowgate"
        ),
        throttled=Sample({"error": {"message": "Slow down"}}, 429),
        bad_key=Sample({"error": {"message": "Unknown key"}}, 401),
        no_credits=Sample({"error": {"message": "No credit"}}, 402),
    ),
    "explorium.firmographics": Samples(
        question={"explorium_id": BUSINESS_ID},
        also_known={"domain": DOMAIN},
        match=build_explorium_reply(data=[build_explorium_row()], credits=1),
        expected={"name": NAME, "country": "US"},
        required_keys=("data", "business_id", "name", "website"),
        miss=build_explorium_reply("miss", data=[], credits=0),
        wrong_entity=build_explorium_reply(data=[build_explorium_row(website=f"https://{DOMAIN}.com.au")]),
        **_EXPLORIUM_REFUSALS,
    ),
    "exa.firmographics": _EXA,
    "hunter.company": Samples(
        question={"domain": DOMAIN},
        match=build_hunter_company(),
        expected={"name": NAME, "linkedin_url": PAGE},
        required_keys=("data", "domain"),
        miss=build_hunter_error(404, "not_found"),
        wrong_entity=build_hunter_company(domain="harrowgate.example"),
        **_HUNTER_REFUSALS,
    ),
    "website": Samples(
        question={"domain": DOMAIN},
        match=Sample(f'<meta property="og:site_name" content="{NAME}">'.encode(), 200, _AS_HTML),
        expected={"name": NAME, "domain": DOMAIN},
        miss=Sample(b"", 410),
        wrong_entity=Sample(b"", 301, {"Location": "https://harrowgate.example/"}),
        throttled=Sample(b"", 429),
    ),
    "hunter.person": Samples(
        question={"email": EMAIL},
        also_known={"full_name": "Odile Ferrant", "first_name": "Odile", "last_name": "Ferrant"},
        match=build_hunter_person(),
        expected={"title": "Head of Glazes", "company_domain": DOMAIN},
        required_keys=("data", "name", "fullName"),
        miss=build_hunter_person(None, None, None),
        wrong_entity=build_hunter_person("Casimir", "Thole"),
        **_HUNTER_REFUSALS,
    ),
    "fullenrich.email": Samples(
        question=CONTACT,
        also_known={"full_name": "Odile Ferrant"},
        required_keys=("data", "custom", "ref", "contact_info", "email"),
        match=[FULLENRICH_ACCEPTED, build_fullenrich_result(build_fullenrich_row())],
        expected={"work_email": {"address": EMAIL, "status": "DELIVERABLE"}, "email": EMAIL},
        miss=[FULLENRICH_ACCEPTED, build_fullenrich_result(build_fullenrich_row(address=None), credits=0)],
        wrong_entity=[FULLENRICH_ACCEPTED, build_fullenrich_result(_STRANGER_ROW)],
        throttled=Sample({"code": "error.rate.limit"}, 429),
        bad_key=Sample({"code": "error.api.key"}, 401),
        no_credits=[FULLENRICH_ACCEPTED, build_fullenrich_result(status="CREDITS_INSUFFICIENT", credits=0)],
    ),
    **EMAIL_SAMPLES,
}
