"""Company names: when two are the same, and when one names no company."""

import re
from functools import lru_cache
from itertools import accumulate

from enrich.rules.normalization.text import (
    clean_untruncated_text,
    fold_accents,
    list_ascii_spellings,
    parse_word_list,
    split_words,
)


def _parse_legal_forms(text: str) -> frozenset[str]:
    # Remove spaces too, because the spacing of `S.A. de C.V.` and `Sp. z o.o.` varies.
    return parse_word_list(fold_accents(text).replace("_", ""))


_EITHER_END = _parse_legal_forms("""
    llc limited_liability_company jsc ojsc cjsc pjsc joint_stock_company open_joint_stock_company
    closed_joint_stock_company public_joint_stock_company ooo oao zao pao uab srl sarl eurl sasu
    societatea_cu_raspundere_limitata aktiebolaget aktiengesellschaft gmbh ltd ltda inc bvba sprl sp_z_oo
    societe_anonyme sociedad_anonima sociedad_limitada kabushiki_kaisha
    ооо оао зао пао ао тов пат прат тоо оод еоод общество_с_ограниченной_ответственностью
    акционерное_общество открытое_акционерное_общество закрытое_акционерное_общество
    публичное_акционерное_общество товариство_з_обмеженою_відповідальністю
""")

PREFIXES = _EITHER_END | _parse_legal_forms("pt sia oy cong_ty_tnhh cong_ty_co_phan شركة บริษัท")
"""Kept short: at the front of a name, `AB`, `SAS` or `AG` is usually the brand."""

SUFFIXES = _EITHER_END | _parse_legal_forms("""
    inc incorporated corp corporation co company and_co and_company ltd limited plc llp lp lllp pllc pbc ulc
    cic dac pty pte pvt pvt_ltd private_limited proprietary_limited public_limited_company
    limited_partnership limited_liability_partnership sdn_bhd bhd berhad tbk fze fzco fzc fz_llc dmcc wll
    gmbh ggmbh mbh gesmbh ag kg kgaa ohg gbr ug ug_haftungsbeschrankt ev eg ek se vvag partg
    aktiengesellschaft
    gesellschaft_mit_beschrankter_haftung kommanditgesellschaft und_co und_co_kg
    sa sas snc sca scs sprl scrl et_cie and_cie societe_anonyme societe_par_actions_simplifiee ltee limitee
    sl slu sau sac sa_de_cv sab_de_cv sapi_de_cv s_de_rl s_de_rl_de_cv sociedad_anonima sociedad_limitada
    ltda limitada lda eireli srls societa_per_azioni
    bv nv vof bvba cvba vzw ab ab_publ aktiebolag as asa aps oy oyj ou ehf hf sia
    sp_z_oo sp_k sp_j spolka_akcyjna spolka_z_ograniczona_odpowiedzialnoscia sro spol_s_ro kft zrt nyrt doo
    ood eood ltd_sti anonim_sirketi limited_sirketi kk kabushiki_kaisha αε επε ικε בעמ ذمم จำกัด
""")

UNSPACED = (
    *("股份有限公司", "有限责任公司", "有限責任公司", "有限公司"),
    *("株式会社", "有限会社", "合同会社", "合資会社", "(株)", "(有)"),
    *("주식회사", "유한책임회사", "유한회사", "(주)", "(유)"),
)
"""Forms that are joined to either end of the name, longest first."""


MAX_NAME_LENGTH = 256

_MAX_FORM_WORDS = 8
_MIN_BRAND_LENGTH = 5
_UNSPACED_FORMS = "|".join(map(re.escape, UNSPACED))
_UNSPACED_FORM = re.compile(rf"^(?:{_UNSPACED_FORMS})|(?:{_UNSPACED_FORMS})$")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_APOSTROPHE = re.compile("['’‘`´ʼ]")
_MARK = re.compile("[™®©℠]")
_AND = re.compile(r"&| \+ ")
_JOINER = re.compile(r"(?<=[^\W\d])[-‐–./](?=\w)|(?<=\w)[-‐–./](?=[^\W\d])")
_ACRONYM_END = re.compile(r"(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_BETWEEN_INITIALS = re.compile(r"(?<=\b[^\W\d]) (?=[^\W\d]\b)")
_ENDS_IN_SPA = re.compile(r"\b(?:SpA|(?i:s\. ?p\. ?a))\.?$")

_PLACEHOLDERS = parse_word_list("""
    self selfemployed selfemployment freelance freelancer freelancing freelanceselfemployed independent
    selfemployedfreelance independentconsultant independentcontractor consultant contractor soletrader
    soleproprietor unemployed notemployed retired student homemaker individual personal private privateperson
    myself me home opentowork lookingforwork seekingopportunities betweenjobs careerbreak various other others
    stealth stealthmode stealthstartup stealthmodestartup stealthaistartup stealthcompany startup confidential
    confidentialcompany anonymous company companyname mycompany yourcompany nocompany noname name unnamed
    untitled unknowncompany account accountname organization organisation business employer
    test testing testcompany testaccount demo dummy sample placeholder asdf qwerty no yes true false
    deleted duplicate donotuse inc llc ltd limited corp corporation gmbh coltd
    selbststandig selbstandig freiberuflich freiberufler privat independant autoentrepreneur particulier
    autonomo independiente particular liberoprofessionista zzp фриланс самозанятый
    自由职业 フリーランス 프리랜서
""")
_STATUS = re.compile(
    r"\bself ?employed\b|^freelance\b|^(?:test|dummy) (?:company|account)\b|^stealth\b.* start ?up\b"
    r"|^independent (?:consultant|contractor|researcher)\b"
    r"|^(?:currently )?(?:seeking|looking for) (?:a )?new\b"
)
_TEMPLATE = re.compile(r"\{.*\}|\$\{.*\}|%\w+%|\*\|.*\|\*")
_NUMBER = re.compile(r"0+|\d{7,}|\d+e\d\d")


def is_same_company_name(a: str, b: str) -> bool:
    """Whether two names are equal without case, accents, punctuation and legal forms. Nothing is fuzzy."""
    first, second = clean_untruncated_text(a, MAX_NAME_LENGTH), clean_untruncated_text(b, MAX_NAME_LENGTH)
    if not first or not second or is_placeholder_company(first) or is_placeholder_company(second):
        return False
    return not _list_normalized_forms(first).isdisjoint(_list_normalized_forms(second))


def is_placeholder_company(name: str) -> bool:
    """Whether this is an employment status, a test entry, a phone number or a legal form alone."""
    parts = split_words(fold_accents(name))
    letters = "".join(parts)
    if letters in _PLACEHOLDERS or letters in UNSPACED or _STATUS.search(" ".join(parts)):
        return True
    return bool(_NUMBER.fullmatch(letters) or _TEMPLATE.fullmatch(name))


def starts_with_brand(name: str, brand: str) -> bool:
    """Whether the name's first words spell this label of a domain: `Virgin Media Ltd` and `virginmedia`."""
    parts = _strip_legal_forms(split_words(fold_accents(name)))
    return any("".join(parts[:count]) == brand for count in range(1, len(parts) + 1))


def is_brand_of(label: str, name: str) -> bool:
    """Return True if a domain's `label` is named after `name`: `tarn`, `tarn-uk` or `tarnvalehq`."""
    brands = {label.replace("-", ""), label.partition("-")[0]}
    for spelling in list_ascii_spellings(_APOSTROPHE.sub("", name)):
        parts = _strip_legal_forms(split_words(spelling))
        prefixes = {*accumulate(parts), *(accumulate(parts[1:]) if parts[:1] == ["the"] else ())} - {"the"}
        whole_name = "".join(parts)
        if brands & prefixes or (len(whole_name) >= _MIN_BRAND_LENGTH and label.startswith(whole_name)):
            return True
    return False


@lru_cache(maxsize=4096)
def _list_normalized_forms(name: str) -> frozenset[str]:
    """Return each normalised form of `name`.

    A hyphen may become a space or be removed, but a space is kept.
    """
    readings = set()
    bare = _APOSTROPHE.sub("", _MARK.sub("", name))
    # The capitals of `STTarnvale` show where its space was.
    for spelling in list_ascii_spellings(bare) | list_ascii_spellings(_ACRONYM_END.sub(" ", bare)):
        text = _AND.sub(" and ", _UNSPACED_FORM.sub("", spelling) or spelling)
        for variant in {text, _JOINER.sub("", text)}:
            parts = split_words(variant, keep="+#")
            readings |= {_join_words(core) for core in _list_name_cores(parts, name)}
    return frozenset(readings - {""})


def _list_name_cores(parts: list[str], name: str) -> list[list[str]]:
    if len(parts) > 1 and parts[0] == "the":
        parts = parts[1:]
    cores = [_strip_legal_forms(parts)]
    # `AB Tarnvale` is `Tarnvale AB`, although its `AB` may be the brand and so cannot be dropped.
    for length in range(1, min(len(parts), _MAX_FORM_WORDS)):
        for form, rest in ((parts[:length], parts[length:]), (parts[-length:], parts[:-length])):
            if "".join(form) in SUFFIXES:
                cores.append([*rest, f"|{''.join(form)}"])
    # Only capitalisation distinguishes a società per azioni from a day spa.
    if _ENDS_IN_SPA.search(name):
        cores.append(_strip_legal_forms(parts[:-1] if parts[-1] == "spa" else parts[:-3]))
    return cores


def _strip_legal_forms(parts: list[str]) -> list[str]:
    """Never empty, so a brand that looks like a legal form survives."""
    while count := _count_legal_form_words(parts, at_end=True):
        parts = parts[:-count]
    return parts[_count_legal_form_words(parts, at_end=False) :]


def _count_legal_form_words(parts: list[str], *, at_end: bool) -> int:
    forms = SUFFIXES if at_end else PREFIXES
    for count in range(min(_MAX_FORM_WORDS, len(parts) - 1), 0, -1):
        inner, outer = (parts[-count], parts[-count - 1]) if at_end else (parts[count - 1], parts[count])
        splits_initials = len(inner) == len(outer) == 1 and inner.isalpha() and outer.isalpha()
        if "".join(parts[-count:] if at_end else parts[:count]) in forms and not splits_initials:
            return count
    return 0


def _join_words(parts: list[str]) -> str:
    text = " ".join(parts)
    if _UNSPACED_SCRIPT.search(text):
        return text.replace(" ", "")
    return _BETWEEN_INITIALS.sub("", text)
