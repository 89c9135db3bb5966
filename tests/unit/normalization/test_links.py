import pytest

from enrich.rules.links import (
    company_domain,
    company_linkedin,
    image_url,
    is_subdomain,
    linkedin_conflict,
    linkedin_slug,
    person_linkedin,
    twitter_url,
)

COMPANY = "https://www.linkedin.com/company/"
PERSON = "https://www.linkedin.com/in/"
MEMBER_ID = "ACoAAB1cDeFgHiJkLmNoPqRsTuVwXyZ-0_1abcd"


@pytest.mark.parametrize(
    "given",
    [
        "HTTP://WWW.Osterholm.Example:8080/a/b?c=d#e",
        "www2.osterholm.example.",
        "//osterholm.example",
        "http:// www. osterholm.example%20",
        "http:/www.osterholm.example",
        "http:\\\\osterholm.example\\about",
        "https//osterholm.example",
        "htp://osterholm.example",
        "http://https://osterholm.example",
        "ｏｓｔｅｒｈｏｌｍ。ｅｘａｍｐｌｅ",
        "\u200bosterholm.example\u00a0",
        "'osterholm.example',",
        "*.osterholm.example",
        "['osterholm.example', 'www.osterholm.example']",
        "<https://osterholm.example>",
        "[Home](https://osterholm.example/)",
        '=HYPERLINK("https://osterholm.example","Home")',
        '<a href="https://osterholm.example">Home</a>',
        "Website: osterholm.example",
        "osterholm.example (main site)",
        "Osterholm (osterholm.example)",
        "https://osterholm.example/about us",
        "osterholm.example; https://www.osterholm.example/en",
        "osterholm.example/out?to=https://other.example&by=a@other.example",
        "osterholm.example/@team",
        "info@osterholm.example",
        "http://runa@osterholm.example",
        "mailto:runa@osterholm.example",
    ],
)
def test_spellings_of_one_domain(given):
    assert company_domain(given) == "osterholm.example"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("shop.osterholm.test", "shop.osterholm.test"),
        ("example.com", "example.com"),
        ("Bücher.example", "xn--bcher-kva.example"),
        ("straße.example", "xn--strae-oqa.example"),
        ("wwwidgets.example", "wwwidgets.example"),
        ("https://github.com/", "github.com"),
        ("https://about.gitlab.com", "about.gitlab.com"),
        ("https://www.google.com/about", "google.com"),
        ("osterholm.wordpress.com/about", "osterholm.wordpress.com"),
        ("osterholm.github.io", "osterholm.github.io"),
        ("alibaba.com", "alibaba.com"),
        ("https://www.zoho.com/crm", "zoho.com"),
        ("notgmail.com", "notgmail.com"),
        ("outlook.osterholm.example", "outlook.osterholm.example"),
    ],
)
def test_domains_that_identify(given, expected):
    assert company_domain(given) == expected


@pytest.mark.parametrize(
    "given",
    [
        *("hotmail.com.br", "yahoo.co.nz", "gmx.li", "mail.yahoo.com", "runa@outlook.com", "runa@zoho.com"),
        *("github.com/osterholm", "m.facebook.com/osterholm", "yelp.co.uk/biz/osterholm", "x.com/#!/oster"),
        *("linkedin.com/company/osterholm", "https://exa.ai/library/organization/x1", "medium.com/@oster"),
        *("google.de/maps/place/x", "play.google.com", "bit.ly/x", "wordpress.com/x", "uni.example/~runa"),
        *("co.uk", "github.io", "business.site", "www.com", "localhost", "printer.local", "logo.png"),
        *("192.0.2.1", "http://[2001:db8::1]/", "2130706433", "3.14"),
        *("www.", "http://", "none.com", "yourcompany.com", "no.website", "http://n/a"),
        *("a.example/;b.example", "zoom.us/j/4711", "forms.office.com/r/x1"),
        *(
            "a.example, b.example",
            "a.example/x b.example",
            "a.example (b.example)",
            "a@a.example;b@b.example",
        ),
        *("Oster Holm.example", "oster_holm.example", "-oster.example", "oster..example", "xn--a.example"),
        *("ftp://osterholm.example", "javascript:alert(1)", "a" * 64 + ".example", 5, None),
    ],
)
def test_what_identifies_no_company(given):
    assert company_domain(given) is None


@pytest.mark.parametrize(
    ("child", "parent", "expected"),
    [
        ("eu.shop.osterholm.co.uk", "osterholm.co.uk", True),
        ("labs.osterholm.example", "osterholm.example", True),
        ("docs.osterholm.github.io", "osterholm.github.io", True),
        ("osterholm.example", "osterholm.example", False),
        ("osterholm.example", "labs.osterholm.example", False),
        ("newosterholm.example", "osterholm.example", False),
        ("osterholm.co.uk", "co.uk", False),
        ("osterholm.github.io", "github.io", False),
        ("osterholm.wordpress.com", "wordpress.com", False),
        ("osterholm.business.site", "business.site", False),
    ],
)
def test_subdomains_have_one_owner(child, parent, expected):
    assert is_subdomain(child, parent) is expected


@pytest.mark.parametrize(
    ("given", "slug"),
    [
        ("FR.LinkedIn.com/Company/Osterholm/jobs/?trk=x", "osterholm"),
        ("company/osterholm", "osterholm"),
        ("https://www.linkedin.com//mwlite/company/osterholm#a", "osterholm"),
        ("linkedin.com/company/%C3%96sterholm-%2526-co.", "österholm-&-co."),
        ("linkedin.com/company/o\u0308sterholm%20", "österholm"),
        ("linkedin.com/company/osterholm,-inc", "osterholm,-inc"),
        ("linkedin.com/sales/company/4711", "4711"),
    ],
)
def test_company_pages(given, slug):
    assert company_linkedin(given) == COMPANY + slug
    assert linkedin_slug(COMPANY + slug) == slug


@pytest.mark.parametrize(
    "given",
    [
        *("osterholm", "linkedin.com/company/", "linkedin.com/in/runa", "linkedin.com/company/unavailable"),
        *("linkedin.com/company/N/A", "linkedin.com/company/a%2Fb", "linkedin.com/company/%ff%fe"),
        *("notlinkedin.com/company/x1", "linkedin.com.evil.example/company/x1", "linkedin.com/company/a b"),
        "linkedin.com/company/one,https://linkedin.com/company/two",
    ],
)
def test_not_company_pages(given):
    assert company_linkedin(given) is None


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("se.linkedin.com/in/Runa-Lindqvist/sv?originalSubdomain=se", PERSON + "runa-lindqvist"),
        ("in/runa-lindqvist", PERSON + "runa-lindqvist"),
        ("linkedin.com/in/runa-lindqvist.", PERSON + "runa-lindqvist"),
        (f"linkedin.com/in/{MEMBER_ID}", PERSON + MEMBER_ID),
        (f"linkedin.com/sales/lead/{MEMBER_ID},NAME_SEARCH,x1", PERSON + MEMBER_ID),
        ("linkedin.com/in/me", None),
        ("linkedin.com/pub/dir/Runa/Lindqvist", None),
        ("linkedin.com/company/osterholm", None),
    ],
)
def test_profiles(given, expected):
    assert person_linkedin(given) == expected


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (COMPANY + "osterholm", COMPANY + "osterholm", False),
        (COMPANY + "osterholm", COMPANY + "osterholm-ab", True),
        (COMPANY + "osterholm", COMPANY + "4711", False),
        (COMPANY + "4712", COMPANY + "4711", True),
        (PERSON + "runa", PERSON + MEMBER_ID, False),
        (PERSON + MEMBER_ID + "x", PERSON + MEMBER_ID, True),
        (PERSON + MEMBER_ID.replace("ACo", "ACw"), PERSON + MEMBER_ID, False),
        (PERSON + "osterholm", COMPANY + "osterholm", True),
    ],
)
def test_only_comparable_slugs_conflict(a, b, expected):
    assert linkedin_conflict(a, b) is linkedin_conflict(b, a) is expected


@pytest.mark.parametrize(
    "given", ["Runa_L", "@runa_l", "https://mobile.twitter.com/Runa_L/status/1", "twitter.com/#!/runa_l"]
)
def test_twitter_profiles(given):
    assert twitter_url(given) == "https://x.com/runa_l"


@pytest.mark.parametrize(
    "given", ["null", "x.com", "x.com/home", "other.example/runa", "runa l", "r" * 16, 5]
)
def test_not_twitter_profiles(given):
    assert twitter_url(given) is None


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (" http://127.0.0.1:8123/Logo.png?v=1 ", "http://127.0.0.1:8123/Logo.png?v=1"),
        ("//cdn.example/a b.png", "https://cdn.example/a%20b.png"),
        ("data:image/png;base64,AAAA", None),
        ("file:///logo.png", None),
        ("https://user:secret@cdn.example/a.png", None),
        ("https://cdn.example:99999/a.png", None),
        ("https://[/a.png", None),
        ("https://cdn.example/" + "a" * 3000, None),
        ("http://cdn.example:59999/a.png?s=1&t=%2F", "http://cdn.example:59999/a.png?s=1&t=%2F"),
        ("http://cdn.example:65536/a.png", None),
    ],
)
def test_image_urls(given, expected):
    assert image_url(given) == expected
