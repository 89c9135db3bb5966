import pytest

from enrich.rules.normalization.text import clean_text, clean_untruncated_text, fold_accents


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("  Oster\u00a0\tholm\r\n", "Oster holm"),
        ("\ufeffOs\x00ter\u200bho\ud83dlm\u202e", "Osterholm"),
        ("Cafe\u0301", "Café"),
        ("Cafe\u200b\u0301", "Café"),
        ("Unknown Worlds", "Unknown Worlds"),
        ("Na", "Na"),
        ("0", "0"),
    ],
)
def test_text_is_cleaned(given, expected):
    assert clean_text(given, 50) == expected


@pytest.mark.parametrize(
    "given",
    [
        None,
        7,
        b"x",
        ["x"],
        "",
        " \n",
        "\x00",
        "—",
        "???",
        "N/A",
        "#N/A",
        "n.a.",
        "(none)",
        "NULL",
        "NaN",
        "#REF!",
    ],
)
def test_blanks_and_filler_are_none(given):
    assert clean_text(given, 50) is None


def test_long_text_is_cut_without_a_trailing_space():
    assert clean_text("abcd efgh" * 200_000, 5) == "abcd"


def test_an_identifier_is_refused_rather_than_cut():
    assert clean_untruncated_text("abcd", 4) == "abcd"
    assert clean_untruncated_text("abcd e", 4) is None
    assert clean_untruncated_text("abcd" + " " * 5000 + "e", 4) is None


def test_marks_are_accents_only_in_latin_and_greek():
    assert fold_accents("Łódź Ørn Straße") == "lodz orn strasse"
    assert fold_accents("バス май") == "バス май"
