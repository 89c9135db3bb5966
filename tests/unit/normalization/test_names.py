import pytest

from enrich.rules.normalization.company_names import is_same_company_name
from enrich.rules.normalization.person_names import is_same_person_name, split_person_name


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Osterholm, Inc.", "OSTERHOLM"),
        ("The Osterholm Company", "Osterholm Co., Ltd."),
        ("Österholm GmbH & Co. KG", "osterholm"),
        ("Österholm", "Oesterholm"),
        ("Osterholm S.A. de C.V.", "Osterholm Sp. z o.o."),
        ("Osterholm S.p.A.", "Osterholm"),
        ("Osterholm S.p.A.", "osterholm spa"),
        ("Osterholm A/S", "Osterholm™"),
        ("AB Osterholm", "Osterholm AB"),
        ("PT Osterholm Tbk", "Osterholm"),
        ("ООО «Остерхольм»", "Остерхольм"),
        ("㈜오스터홀름", "오스터홀름 주식회사"),
        ("株式会社 北島", "北島"),
        ("Oster & Holm", "Oster and Holm LLP"),
        ("Oster-Holm", "Oster Holm"),
        ("Oster-Holm", "Osterholm"),
        ("O.H.M. Ltd", "OHM"),
        ("Runa’s", "Runas"),
        ("ST Osterholm", "STOsterholm"),
        ("GmbH Osterholm", "Osterholm"),
        ("S.A. Osterholm", "Osterholm SA"),
    ],
)
def test_same_company(a, b):
    assert is_same_company_name(a, b)
    assert is_same_company_name(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Osterholm", "Osterholme"),
        ("Osterholm", "Osterholm Group"),
        ("Osterholm", "Osterholm Spa"),
        ("Osterholm (Norway)", "Osterholm (Chile)"),
        ("Osterholm", "AG Osterholm"),
        ("Oster Co", "Osterco"),
        ("Oster Holm", "Holm Oster"),
        ("Unit 1.5", "Unit 15"),
        ("Holm+", "Holm"),
        ("N.A.S.A.", "N.A."),
        ("Oy Limited", "AB Limited"),
        ("주식회사 하늘", "주식회사 바다"),
        ("バス", "ハス"),
        ("कमल", "कमाल"),
        ("Stealth Startup", "Stealth Startup"),
        ("", ""),
        ("a" * 300 + "b", "a" * 300 + "c"),
    ],
)
def test_different_companies(a, b):
    assert not is_same_company_name(a, b)
    assert not is_same_company_name(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Prof. Dr. Runa Lindqvist, MBA", "runa lindqvist"),
        ("Lindqvist, Runa", "Runa Lindqvist"),
        ("LINDQVIST Runa", "Runa Lindqvist"),
        ("Runa K. Lindqvist", "Runa Karin Lindqvist"),
        ("Runa Karin Lindqvist", "Runa Lindqvist"),
        ("R. Lindqvist", "Runa Lindqvist"),
        ("Runa L.", "Runa Lindqvist"),
        ("K. Runa Lindqvist", "Runa Lindqvist"),
        ("Runa Lindqvist (she/her) 🌱 | Hiring", "Runa Lindqvist"),
        ("Jörg O’Neill", "Joerg ONeill"),
        ("Seo-yeon Park", "Seoyeon Park"),
        ("Odd van Holm", "Odd Vanholm"),
        ("Odd Holm Jr.", "Odd Holm"),
        ("Lei MA", "Lei Ma"),
        ("北島 花子", "北島花子"),
    ],
)
def test_same_person(a, b):
    assert is_same_person_name(a, b)
    assert is_same_person_name(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Paul Holm", "Paula Holm"),
        ("Runa Holm", "Runa Holmes"),
        ("K. Holm", "Runa Holm"),
        ("R. H.", "Runa Holm"),
        ("Runa", "Runa Holm"),
        ("Odd A. Holm", "Odd B. Holm"),
        ("Odd Holm Jr.", "Odd Holm Sr."),
        ("Jean-Luc Holm", "Jean-Paul Holm"),
        ("北島花子", "北島太郎"),
        ("", ""),
    ],
)
def test_different_people(a, b):
    assert not is_same_person_name(a, b)
    assert not is_same_person_name(b, a)


@pytest.mark.parametrize(
    ("full", "expected"),
    [
        ("Dr. Runa K. Lindqvist PhD", ("Runa", "Lindqvist")),
        ("TARNIER Jean-Charles", ("Jean-Charles", "Tarnier")),
        ("DE LA TOUR Jean", ("Jean", "De La Tour")),
        ("Jean-Charles TARNIER", ("Jean-Charles", "TARNIER")),
        ("AJ Holm", ("AJ", "Holm")),
        ("PROF Runa Holm", ("Runa", "Holm")),
        ("RUNA HOLM", ("RUNA", "HOLM")),
        ("Do, Linh", ("Linh", "Do")),
        ("Odd van der Holm", ("Odd", "van der Holm")),
        ("Runa Lindqvist - We're hiring!", ("Runa", "Lindqvist")),
        ("Jiwoo Na", ("Jiwoo", "Na")),
        ("박서연", ("서연", "박")),
        ("Runa", None),
        ("Ms. Lindqvist", None),
        ("Runa Unknown", None),
        ("Test User", None),
        ("Runa & Odd Holm", None),
        ("Runa Holm; Odd Berg", None),
        ("Osterholm GmbH", None),
        ("Runa Holm (Oster & Holm Ltd)", ("Runa", "Holm")),
    ],
)
def test_split(full, expected):
    assert split_person_name(full) == expected
