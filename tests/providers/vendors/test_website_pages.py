"""What is taken from a home page, and what is left blank."""

import json

import pytest

from enrich.rules.identity.acceptance import evaluate_candidates
from enrich.subjects import COMPANY
from providers.url_fetcher import FetchResult
from providers.vendors.website import interstitials
from providers.vendors.website.extraction import extract_company
from providers.vendors.website.html_parser import parse_page

DOMAIN = "tarnvale.example"
HOME = f"https://www.{DOMAIN}/"
NAME = "Tarnvale Robotics"
ABOUT = "We build robots that sort parcels."
TITLE = "<title>Robots that care | Tarnvale</title>"


def build_response(body, domain=DOMAIN, content_type="text/html", status=200, **headers):
    body = body if isinstance(body, bytes) else body.encode()
    return FetchResult(f"https://{domain}/", status, {"Content-Type": content_type, **headers}, body)


def extract_values(body, domain=DOMAIN, **options):
    return extract_company(parse_page(build_response(body, domain, **options)), domain)


def build_json_ld(*nodes):
    return f'<script type="application/ld+json">{json.dumps({"@graph": nodes})}</script>'


def build_organization(name=NAME, url=HOME, kind="Organization", **more):
    return {"@type": kind, "name": name, "url": url, **more}


def build_meta_tag(name, content):
    return f'<meta property="{name}" content="{content}">'


def build_linkedin_url(slug):
    return f"https://www.linkedin.com/company/{slug}"


def build_links(*slugs):
    return "".join(f'<a href="{build_linkedin_url(slug)}/?viewAsMember=true">in</a>' for slug in slugs)


def build_address(city, country):
    return {"@type": "PostalAddress", "addressLocality": city, "addressCountry": country}


def test_everything_that_the_company_states():
    node = build_organization(
        description=ABOUT,
        logo={"@id": "#logo"},
        sameAs=["https://x.com/tarnvale", "https://uk.linkedin.com/company/Tarnvale-Robotics/about"],
        foundingDate="2011-04-01",
        address={"addressLocality": "Leeds", "addressRegion": "England", "addressCountry": {"name": "UK"}},
    )
    candidate = extract_values(
        build_json_ld(node, {"@type": "ImageObject", "@id": "#logo", "url": "/logo.png"})
    )
    assert candidate.values == {
        "name": NAME,
        "description": ABOUT,
        "logo": f"https://{DOMAIN}/logo.png",
        "linkedin_url": build_linkedin_url("tarnvale-robotics"),
        "founded_year": 2011,
        "country": "GB",
        "location": "Leeds, England, United Kingdom",
    }
    assert candidate.clues == {"domain": DOMAIN}


FACTS = {"foundingDate": "1999", "logo": "/theirs.png", "address": build_address("Oslo", "NO")}


@pytest.mark.parametrize(
    "node",
    [
        build_organization("Pagewright Themes", "https://pagewright.example", **FACTS),
        build_organization("Pagewright Themes", **FACTS),
        build_organization("Pagewright Themes", None, **FACTS),
        build_organization("Tarnvale Holdings", "https://holdings.example", **FACTS),
        build_organization("Tarnvale Leeds", f"{HOME}branches/leeds", "LocalBusiness", **FACTS),
        build_organization("Tarnvale Blog", **FACTS),
        build_organization("Tarnvale - Robots that care", **FACTS),
        build_organization("Tarnvale Sorter", kind="Product", **FACTS),
        build_organization("Tarnvale Cloud", kind="SoftwareApplication", **FACTS),
        {"@type": "WebSite", "author": build_organization("Tarnvale Design", **FACTS)},
        {
            "@type": "WebSite",
            "publisher": build_organization("Harrowgate Media", "https://harrowgate.example", **FACTS),
        },
        {"@type": "Product", "brand": build_organization("Tarnvale Sorter", **FACTS)},
    ],
)
def test_json_ld_about_anything_else_gives_nothing(node):
    assert extract_values(TITLE + build_json_ld(node)).values == {"name": "Tarnvale"}


@pytest.mark.parametrize(
    ("domain", "body", "name"),
    [
        (DOMAIN, build_json_ld({"@type": "WebSite", "publisher": build_organization()}), NAME),
        (
            DOMAIN,
            build_json_ld(build_organization(kind=["Thing", "https://schema.org/Corporation"], url="/en/")),
            NAME,
        ),
        (DOMAIN, build_json_ld(build_organization("Tarnvale Ltd", None)), "Tarnvale Ltd"),
        (
            DOMAIN,
            build_json_ld(build_organization("Tarnvale Capital"), build_organization("Tarnvale")),
            "Tarnvale",
        ),
        (
            DOMAIN,
            build_json_ld(build_organization("Tarnvale Capital"), build_organization("Tarnvale Foods")),
            None,
        ),
        (DOMAIN, build_meta_tag("og:site_name", NAME), NAME),
        (DOMAIN, build_meta_tag("og:site_name", "Tarnvale makes robots"), "Tarnvale"),
        (DOMAIN, build_meta_tag("og:site_name", "Tarnvale Blog"), "Tarnvale"),
        (DOMAIN, build_meta_tag("og:site_name", "Pagewright") + TITLE, "Tarnvale"),
        (DOMAIN, "<title>Welcome to Tarn Vale, Inc.</title>", "Tarn Vale, Inc."),
        (DOMAIN, "<title>Tarnvale Sorts Your Parcels</title>", "Tarnvale"),
        ("tarnwine.example", "<title>Tarn Vineyards</title>© 2027 Tarn Vineyards", "Tarn Vineyards"),
        ("tarnwine.example", "<title>Tarn Vineyards</title>", None),
        ("tarnusa.example", "<title>Pumps | Tarn</title>", "Tarn"),
        ("tvu.example", "<title>Home - Tarn Vale University</title>", "Tarn Vale University"),
        ("tarnmfg.example", "<title>Tarn Manufacturing</title>", "Tarn Manufacturing"),
        ("tarn.example", "<p>Copyright © 2019-2027 <b>Tarn Ltd</b>. All rights reserved.</p>", "Tarn Ltd"),
        ("tarn.example", "<p>© 2027 Orrin Group, Inc.</p>", None),
        ("tarn.example", "<title>Tarn.example</title>", "Tarn.example"),
        ("tarnelectric.example", "<title>Home | Tarn Electric Supply</title>", "Tarn Electric Supply"),
        ("tarn.example", build_meta_tag("og:site_name", "Tarn Country Selector"), "Tarn"),
        ("tarn.example", build_meta_tag("og:site_name", "tarn-sc") + "<title>Tarn Home Page</title>", "Tarn"),
        ("tarn.example", build_meta_tag("og:site_name", "@tarn") + "<title>Tarn</title>", "Tarn"),
        ("tarnhome.example", "<title>Tarn Home</title>", "Tarn Home"),
        (DOMAIN, "<svg><title>Tarnvale</title></svg>", None),
        ("gettarnvale.example", TITLE, "Tarnvale"),
        ("tarnvale-uk.example", TITLE, "Tarnvale"),
        ("muellerbau.example", "<title>Start – Müller Bau GmbH</title>", "Müller Bau GmbH"),
        ("oakandash.example", "<title>Oak &amp; Ash: joiners</title>", "Oak & Ash"),
        (
            "tvr.example",
            "<title>Tarn Vale Robots</title>" + build_json_ld(build_organization("Tarn Vale Robots", "/")),
            "Tarn Vale Robots",
        ),
        ("tvr.example", build_json_ld(build_organization("Tarn Vale Robots", "/")), None),
        (
            DOMAIN,
            "<title>谷間ロボット</title>" + build_json_ld(build_organization("谷間ロボット")),
            "谷間ロボット",
        ),
    ],
)
def test_the_name(domain, body, name):
    assert extract_values(body, domain).values.get("name") == name


@pytest.mark.parametrize(
    ("body", "slug"),
    [
        (build_links("pagewright", "tarnvale-robotics", "tarnvale-robotics"), "tarnvale-robotics"),
        (build_links("tarnvalehq"), "tarnvalehq"),
        (build_links("tarnvale-uk"), "tarnvale-uk"),
        (build_links("tarnvaleltd"), "tarnvaleltd"),
        (build_links("tarnvale_2"), "tarnvale_2"),
        (build_links("8812345") + "<p>© 2027 Tarnvale Ltd</p>", "8812345"),
        (build_links("8812345") + "<p>© 2027 Orrin Group</p>", None),
        (build_links("tarnvale-hq"), "tarnvale-hq"),
        (build_links("tarnvale-robotics-ltd"), "tarnvale-robotics-ltd"),
        (build_links("pagewright"), None),
        (build_links("tarnvale-partners"), None),
        (build_links("tarnvale", "tarnvale-foods"), None),
        (build_links("8812345"), None),
        (build_json_ld(build_organization(sameAs=build_linkedin_url("pagewright"))), None),
        (
            build_json_ld(build_organization(sameAs=build_linkedin_url("tarnvale")))
            + build_links("tarnvale-foods"),
            "tarnvale",
        ),
        ('<a href="https://www.linkedin.com/in/tarnvale">in</a>', None),
        ('<a href="https://linkedin.com.harrowgate.example/company/tarnvale">in</a>', None),
        (f"<!-- {build_links('tarnvale')} -->", None),
    ],
)
def test_the_linkedin_page(body, slug):
    assert extract_values(build_meta_tag("og:site_name", NAME) + body).values.get("linkedin_url") == (
        slug and build_linkedin_url(slug)
    )


@pytest.mark.parametrize(
    ("body", "logo"),
    [
        ('<a href="/"><img src="mark.png" alt="Tarnvale logo"></a>', f"https://{DOMAIN}/mark.png"),
        ('<a href="/"><img src="mark.svg?v=2" alt="Tarnvale logo"></a>', None),
        ('<a href="/"><img src="data:image/gif;base64,R0" alt="Tarnvale"></a>', None),
        ('<a href="/"><img src="client.png" alt="Harrowgate logo"></a>', None),
        ('<a href="/team"><img src="team.png" alt="Tarnvale"></a>', None),
        (build_meta_tag("og:image", "/banner.png") + '<link rel="apple-touch-icon" href="/icon.png">', None),
    ],
)
def test_the_logo(body, logo):
    assert extract_values(TITLE + body).values.get("logo") == logo


@pytest.mark.parametrize(
    "text",
    [
        "Just another WordPress site",
        "Home",
        "{{ page.summary | escape }}",
        "Orrin Group is a leading maker of conveyors and scanners.",
        "QUICK LINKS AGENT LOG IN We offer financing for all of our sorters",
        "Tarnvale - Unparalleled Power",
        "Welcome to the Tarnvale Home Page",
        "Robots | Conveyors | Scanners | Spare Parts | Contact",
        "robots, sorters, parcel robots, conveyors, scanners, warehouse automation",
        "20% off all sorters until Friday, while stocks last",
    ],
)
def test_a_templates_description_is_passed_over(text):
    body = TITLE + build_meta_tag("description", text)
    assert "description" not in extract_values(body).values
    assert extract_values(body + build_meta_tag("og:description", ABOUT)).values["description"] == ABOUT


def test_short_sentence_about_the_company_is_a_description():
    text = "Tarnvale builds parcel robots."
    assert extract_values(TITLE + build_meta_tag("description", text)).values["description"] == text


def test_regional_edition_supplies_no_location():
    body = (
        build_json_ld(build_organization(address=build_address("Leeds", "GB")))
        + '<link rel="canonical" href="/en-gb/">'
    )
    assert extract_values(body).values == {"name": NAME}


def test_postcode_is_not_a_region():
    body = build_json_ld(
        build_organization(address=build_address("Leeds", "GB") | {"addressRegion": "LS1 4AP"})
    )
    assert extract_values(body).values["location"] == "Leeds, United Kingdom"


def test_several_offices_give_only_what_they_share():
    stated = extract_values(
        build_json_ld(build_organization(address=[build_address("Leeds", "GB"), build_address("York", "GB")]))
    ).values
    assert (stated["country"], stated.get("location")) == ("GB", None)


@pytest.mark.parametrize(
    ("body", "flaw"),
    [
        (TITLE + '<link rel="canonical" href="https://harrowgate.example/">', "other_site"),
        (
            "<title>Lucky Spins</title>"
            + build_json_ld(build_organization("Lucky Spins", description=ABOUT)),
            "names_no_company",
        ),
        (f"<title>{DOMAIN}</title>" + build_meta_tag("description", ABOUT), "names_no_company"),
        (TITLE + '<link rel="canonical" href="https://tarnvale.webflow.io/">', None),
        (TITLE + '<link rel="canonical" href="http://localhost:3000/">', None),
    ],
)
def test_a_page_must_be_the_domains_own(body, flaw):
    assert extract_values(body).flaw == flaw


def test_a_subdomain_borrows_from_its_parent_only_when_the_name_agrees():
    domain = f"labs.{DOMAIN}"
    candidates = [extract_values(build_json_ld(build_organization()), domain)]
    assert evaluate_candidates(COMPANY, {"domain": domain}, candidates).outcome == "rejected"
    assert evaluate_candidates(COMPANY, {"domain": domain, "name": NAME}, candidates).rule == "related_domain"


def test_a_site_builders_customer_is_not_the_builder():
    body = (
        "<title>Tarnvale | WordPress</title>"
        + build_meta_tag("og:site_name", "WordPress")
        + build_links("wordpress")
    )
    candidate = extract_values(body, "tarnvale.wordpress.com")
    assert (candidate.values, candidate.clues) == ({"name": "Tarnvale"}, {"domain": "tarnvale.wordpress.com"})


@pytest.mark.parametrize(
    ("encoding", "content_type", "declared", "text"),
    [
        ("utf-8", "text/html; charset=iso-8859-1", "", "Wir bauen kleine Roboter für große Lager"),
        ("cp1252", "text/html", "", "Wir bauen kleine Roboter für große Lager – überall"),
        ("cp1251", "text/html; charset=windows-1251", "", "Мы строим роботов для самых больших складов"),
        ("shift_jis", "text/html", "<meta charset='Shift_JIS'>", "倉庫のためのロボット"),
        ("utf-16", "text/html", "", "Wir bauen kleine Roboter für große Lager"),
        ("cp1252", "text/html; charset=zlib", "", "Wir bauen kleine Roboter für große Lager"),
    ],
)
def test_encodings(encoding, content_type, declared, text):
    body = (declared + TITLE + build_meta_tag("description", text)).encode(encoding)
    assert extract_values(body, content_type=content_type).values["description"] == text


@pytest.mark.parametrize("wrapping", ["<!-- %s -->", "//<![CDATA[\n%s\n//]]>", "[%s];"])
def test_json_ld_as_templates_write_it(wrapping):
    body = f'<script type="application/ld+json">{wrapping % json.dumps(build_organization())}</script>'
    assert extract_values(body).values["name"] == NAME


@pytest.mark.parametrize("odd", [None, 7, [[]], {"@id": []}, "\ud800\x00", "http://[", [{"name": {}}], "ſ"])
def test_odd_json_ld_never_raises(odd):
    for key in ("@type", "@id", "name", "url", "logo", "sameAs", "address", "foundingDate", "alternateName"):
        values = extract_values(TITLE + build_json_ld(build_organization() | {key: odd})).values
        assert values["name"].startswith("Tarnvale")
        assert "\\ud800" not in repr(values) and "\\x00" not in repr(values)


@pytest.mark.parametrize(
    "rest",
    [
        "<div>" * 200_000 + "</p>" * 200_000,
        "<a><b>" * 100_000,
        '<script type="application/ld+json">' + "[" * 100_000,
    ],
    ids=["divs", "links", "json"],
)
def test_endless_nesting_is_survived(rest):
    assert extract_values(TITLE + rest).values == {"name": "Tarnvale"}


@pytest.mark.parametrize("title", ["Tarnvale is now part of Orrin | Orrin", "Tarnvale | Orrin"])
def test_a_site_with_another_name_is_not_the_company_that_its_title_mentions(title):
    page = (
        f"<title>{title}</title>"
        + build_meta_tag("og:site_name", "Orrin")
        + build_meta_tag("description", ABOUT)
    )
    assert (extract_values(page).flaw, extract_values(page).values) == ("names_no_company", {})


def test_a_blogs_author_is_not_the_company():
    author = build_organization(
        "Tarnvale Admin", kind=["Person", "Organization"], description="A father of two, who writes."
    )
    assert extract_values(TITLE + build_json_ld(author)).values == {"name": "Tarnvale"}


def test_a_templates_address_and_first_post_are_left_out():
    sample = build_address("San Francisco", "US") | {"streetAddress": "500 Terry Francine Street"}
    first_post = build_meta_tag("og:description", "Welcome to WordPress. This is your first post.")
    assert extract_values(TITLE + build_json_ld(build_organization(address=sample)) + first_post).values == {
        "name": NAME
    }


LONG_PARAGRAPH = "<p>" + "Our robots sort parcels through the night. " * 50


@pytest.mark.parametrize(
    ("body", "parked"),
    [
        (f"{TITLE}<h1>{DOMAIN} is for sale</h1>", True),
        (f"<title>This domain may be for sale</title>{LONG_PARAGRAPH}", True),
        (f"{TITLE}Diese Domain steht zum Verkauf", True),
        ("<title>Tarnvale - Coming Soon</title>", True),
        (f"<title>Tarnvale - Premium Domain For Sale | Namebay</title>{LONG_PARAGRAPH}", True),
        ("<title>Tarnvale - For Sale</title>", True),
        ("<title>Tarnvale is under construction</title>", True),
        (f"{TITLE}<h1>Launching Soon</h1>", True),
        (f"{TITLE}This shop will be powered by Shopify", True),
        (
            TITLE + build_meta_tag("description", f"{DOMAIN} is your first and best source for information"),
            True,
        ),
        (f"{TITLE}{LONG_PARAGRAPH}Buy cheap viagra online", True),
        ("<title>Tarnvale - Used robots for sale</title>", False),
        ("<title>Welcome to nginx!</title>", True),
        (f'{TITLE}<script src="https://img.sedoparking.com/js/a.js"></script>', True),
        (f"{TITLE}Find out whether a domain is for sale{LONG_PARAGRAPH}", False),
        (f"{TITLE}Our new sorter is coming soon. Used robots for sale.", False),
    ],
)
def test_parked_pages(body, parked):
    assert interstitials.is_parked(parse_page(build_response(body))) is parked


@pytest.mark.parametrize(
    ("response", "walled"),
    [
        (build_response("<title>Just a moment...</title>"), True),
        (build_response(f"{TITLE}Please verify you are a human"), True),
        (build_response(TITLE, status=403), True),
        (build_response("", status=503, **{"cf-mitigated": "challenge"}), True),
        (build_response(f"{TITLE}Verify you are human with our product{LONG_PARAGRAPH}"), False),
        (build_response(f"{TITLE}<noscript>Enable JavaScript and cookies to continue</noscript>"), False),
    ],
)
def test_bot_walls(response, walled):
    assert interstitials.is_bot_challenge(response, parse_page(response)) is walled
