"""The words that the population is made of."""

import re
import unicodedata
from itertools import product
from typing import NamedTuple


class Country(NamedTuple):
    name: str
    iso_name: str
    legal_form: str


class Location(NamedTuple):
    city: str
    region: str
    country: str


class Trade(NamedTuple):
    word: str
    industry: str
    naics: str
    naics_label: str
    gics_sector: str
    gics_industry: str
    product: str


COUNTRIES = {
    "US": Country("United States", "united states", "Inc."),
    "GB": Country("United Kingdom", "united kingdom", "Ltd"),
    "DE": Country("Germany", "germany", "GmbH"),
    "FR": Country("France", "france", "SAS"),
    "CA": Country("Canada", "canada", "Corp."),
    "NL": Country("Netherlands", "netherlands", "B.V."),
    "SE": Country("Sweden", "sweden", "AB"),
    "AU": Country("Australia", "australia", "Pty Ltd"),
    "IN": Country("India", "india", "Pvt Ltd"),
    "BR": Country("Brazil", "brazil", "Ltda"),
    "JP": Country("Japan", "japan", "Co., Ltd."),
    "KR": Country("South Korea", "korea, republic of", "Co., Ltd."),
    "VN": Country("Vietnam", "viet nam", "JSC"),
    "CZ": Country("Czech Republic", "czechia", "s.r.o."),
    "TR": Country("Turkey", "turkey", "A.Ş."),
    "TW": Country("Taiwan", "taiwan, province of china", "Co., Ltd."),
}

LOCATIONS = (
    Location("Dayton", "Ohio", "US"),
    Location("Austin", "Texas", "US"),
    Location("Portland", "Oregon", "US"),
    Location("Boulder", "Colorado", "US"),
    Location("Savannah", "Georgia", "US"),
    Location("San Diego", "California", "US"),
    Location("Leeds", "England", "GB"),
    Location("Glasgow", "Scotland", "GB"),
    Location("Munich", "Bavaria", "DE"),
    Location("Leipzig", "Saxony", "DE"),
    Location("Rennes", "Brittany", "FR"),
    Location("Ottawa", "Ontario", "CA"),
    Location("Delft", "South Holland", "NL"),
    Location("Malmö", "Skåne", "SE"),
    Location("Melbourne", "Victoria", "AU"),
    Location("Pune", "Maharashtra", "IN"),
    Location("Curitiba", "Paraná", "BR"),
    Location("Sapporo", "Hokkaido", "JP"),
    Location("Suwon", "Gyeonggi", "KR"),
    Location("Hoi An", "Quang Nam", "VN"),
    Location("Brno", "South Moravia", "CZ"),
    Location("Gebze", "Kocaeli", "TR"),
    Location("Zhubei", "Hsinchu", "TW"),
)

# fmt: off
TRADES = (
    Trade("Robotics", "Automation Machinery Manufacturing", "333249", "Industrial Machinery Manufacturing",
          "Industrials", "Machinery", "sorting robots"),
    Trade("Software", "Software Development", "511210", "Software Publishers",
          "Information Technology", "Internet Software & Services", "planning software"),
    Trade("Freight", "Truck Transportation", "484121", "General Freight Trucking",
          "Industrials", "Road & Rail", "overnight haulage"),
    Trade("Foods", "Food Production", "311999", "Miscellaneous Food Manufacturing",
          "Consumer Staples", "Food Products", "chilled meals"),
    Trade("Medical", "Medical Equipment Manufacturing", "339112", "Medical Instrument Manufacturing",
          "Health Care", "Health Care Equipment & Supplies", "bedside monitors"),
    Trade("Solar", "Renewable Energy Power Generation", "221114", "Solar Electric Power Generation",
          "Utilities", "Renewable Electricity", "rooftop power"),
    Trade("Payments", "Financial Services", "522320", "Financial Transactions Processing",
          "Financials", "Diversified Financial Services", "card processing"),
    Trade("Textiles", "Textile Manufacturing", "313210", "Broadwoven Fabric Mills",
          "Consumer Discretionary", "Textiles, Apparel & Luxury Goods", "workwear fabrics"),
    Trade("Studios", "Media Production", "512110", "Motion Picture and Video Production",
          "Consumer Discretionary", "Media", "training films"),
    Trade("Builders", "Construction", "236220", "Commercial Building Construction",
          "Industrials", "Construction & Engineering", "timber buildings"),
    Trade("Assurance", "Insurance", "524126", "Property and Casualty Insurance Carriers",
          "Financials", "Insurance", "liability cover"),
    Trade("Networks", "Telecommunications", "517311", "Wired Telecommunications Carriers",
          "Telecommunication Services", "Diversified Telecommunication Services", "fibre links"),
)
TRADE_OF_INDUSTRY = {trade.industry: trade for trade in TRADES}
CUSTOMERS = ("hospitals", "ports", "schools", "retailers", "farms", "hotels", "airports", "factories")

FIRST_NAMES = (
    "Amara", "Bastian", "Chiara", "Dmitri", "Elif", "Farid", "Greta", "Hiroshi", "Imani", "Joaquín", "Kavya",
    "Lennart", "Maren", "Nikhil", "Odile", "Pavel", "Rosalind", "Soren", "Tamsin", "Ulrich", "Vera",
    "Wanjiru", "Xavier", "Yara", "Zoë", "Anouk", "Cormac", "Delphine", "Emeka", "Freya", "Gideon", "Hana",
)
LAST_NAMES = (
    "Abernold", "Brightwater", "Castellane", "Dunmarrow", "Eskildsen", "Fairbrook", "Galloran", "Hollowell",
    "Ishimura", "Jarnvik", "Kestrin", "Lindqvale", "Marchetto", "Nakasato", "O'Dunnel", "Penhallow",
    "Quintavel", "Rothmüller", "Saravane", "Thornquist", "Underlay", "Vasquero", "Wetherell", "Yilmazer",
    "Zielenka", "Ashby-Korr", "Delacorte", "Okonjala", "Ferreño", "Halvorne", "Mbekani", "Novotnik",
)
JOBS = (
    ("Chief Executive Officer", "executive"), ("Chief Financial Officer", "executive"),
    ("Head of Sales", "executive"), ("Engineering Manager", "senior"), ("Product Manager", "senior"),
    ("Procurement Lead", "senior"), ("Data Analyst", "junior"), ("Account Executive", "junior"),
)
DEPARTMENT_OF_TITLE = {
    "Chief Executive Officer": "executive", "Chief Financial Officer": "finance", "Head of Sales": "sales",
    "Engineering Manager": "engineering", "Product Manager": "product", "Procurement Lead": "operations",
    "Data Analyst": "information technology", "Account Executive": "sales",
}
TECHNOLOGIES = ("amazon web services", "cloudflare", "google analytics", "hubspot", "nginx", "react")
FREE_MAIL = ("gmail.com", "outlook.com", "yahoo.com", "icloud.com")

_ONSETS = ("bl", "br", "cl", "cr", "dr", "fl", "fr", "gl", "gr", "kl", "kr", "pl", "pr", "sv", "st", "th",
           "tr", "vr", "zh", "sk")
_HEADS = tuple(map("".join, product(_ONSETS, "aeiou", "dlmnrsvz")))
_MIDDLES = tuple(map("".join, product("aeiou", "dlmnrtvx")))
_TAILS = tuple(map("".join, product("aeiou", ("ra", "na", "x", "th", "nt", "va", "s", "lo", "ria", "n"))))
# fmt: on
_NUMBERED = [{part: number for number, part in enumerate(parts)} for parts in (_HEADS, _MIDDLES, _TAILS)]
STEM_COUNT = len(_HEADS) * len(_MIDDLES) * len(_TAILS)
_WORD = re.compile(r"[^\W_]+")


def build_stem(number: int) -> str:
    """Return an invented word. `parse_stem` inverts it, so finding a company needs no index."""
    rest, head = divmod(number, len(_HEADS))
    tail, middle = divmod(rest, len(_MIDDLES))
    return _HEADS[head] + _MIDDLES[middle] + _TAILS[tail]


def parse_stem(word: str) -> int | None:
    heads, middles, tails = _NUMBERED
    if word[:4] not in heads or word[4:6] not in middles or word[6:] not in tails:
        return None
    return heads[word[:4]] + len(_HEADS) * (middles[word[4:6]] + len(_MIDDLES) * tails[word[6:]])


def split_plain_words(text: str) -> list[str]:
    """Lowercase words without accents or punctuation."""
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return _WORD.findall(text.casefold())


def join_plain_words(text: str) -> str:
    return "".join(split_plain_words(text))
