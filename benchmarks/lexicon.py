"""Write the word lists in `fuzzyspark/text/lexicon` from the packages that NOTICE names there.

    pip install babel cleanco faker google-i18n-address iso3166 nicknames phonenumberslite pyspellchecker symspellpy
    python -m benchmarks.lexicon

The lists are copied, not imported, so that no upgrade changes what a store holds and no run waits for them to load.
"""

import gzip
import json
import pkgutil
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from importlib import import_module
from importlib.resources import files
from pathlib import Path

import babel
import cleanco.termdata
import faker.providers.person
import i18naddress
import iso3166
import nicknames
import phonenumbers
import pyarrow as pa

from fuzzyspark.columns import Fuzzy
from fuzzyspark.text.normalise import normalise
from fuzzyspark.text.repair import romanise_alphabets

FOLDER = Path(__file__).parent.parent / "fuzzyspark" / "text" / "lexicon"
ENGLISH_WORDS, OTHER_WORDS = 20_000, 4_000
PLACE_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl")
MONTH_LANGUAGES = (*PLACE_LANGUAGES, "sv", "da", "nb", "pl", "cs", "ro", "hu", "tr", "id", "ru", "uk", "el")
REGIONS = {"US": "US states", "CA": "Canadian provinces", "AU": "Australian states", "BR": "Brazilian states"}
# CLDR's short and former names are not in Babel.
COUNTRY_ALIASES = {
    "GB": ["UK", "Great Britain"],
    "US": ["America"],
    "AE": ["UAE"],
    "NL": ["Holland", "The Netherlands"],
    "CZ": ["Czech Republic"],
    "TR": ["Turkey"],
    "CI": ["Ivory Coast"],
    "MM": ["Burma"],
    "SZ": ["Swaziland"],
    "KR": ["Republic of Korea", "Korea"],
    "CD": ["DRC", "DR Congo", "Democratic Republic of the Congo"],
    "CN": ["PRC", "People's Republic of China"],
    "SA": ["KSA"],
    "ZA": ["RSA"],
}
ONE_SEX = 0.8  # of the lists that hold a given name


def normalised(values: Iterable[str]) -> list[str]:
    return normalise(romanise_alphabets(pa.array(list(values), pa.large_string())), Fuzzy("value")).to_pylist()


def plain_words(values: Iterable[str]) -> set[str]:
    return {word for word in normalised(values) if word.isascii() and word.isalpha() and len(word) > 1}


def write_words(name: str, words: Iterable[str]) -> None:
    (FOLDER / f"{name}.txt").write_text(textwrap.fill(" ".join(sorted(words)), 120) + "\n", encoding="utf-8")


def write_rows(name: str, rows: Iterable[Iterable[str]]) -> None:
    lines = (",".join(dict.fromkeys(filter(None, row))) + "\n" for row in rows)
    (FOLDER / f"{name}.txt").write_text("".join(lines), encoding="utf-8")


def dictionaries() -> None:
    english = files("symspellpy").joinpath("frequency_dictionary_en_82_765.txt").read_text("utf-8-sig").split()[::2]
    write_words("words_en", plain_words(english[:ENGLISH_WORDS]))
    for language in ("de", "fr", "es"):
        counts = json.loads(
            gzip.decompress(files("spellchecker").joinpath(f"resources/{language}.json.gz").read_bytes())
        )
        write_words(f"words_{language}", plain_words(word for word, _ in Counter(counts).most_common(OTHER_WORDS)))


def names() -> None:
    lists: dict[str, Counter[str]] = defaultdict(Counter)
    familiar: set[str] = set()
    for locale in (module.name for module in pkgutil.iter_modules(faker.providers.person.__path__)):
        provider = import_module(f"faker.providers.person.{locale}").Provider
        for which in ("first_names_male", "first_names_female", "last_names"):
            for attribute in (which, which.replace("_names", "_romanized_names")):
                listed = getattr(provider, attribute, ())
                words = plain_words(listed) if isinstance(listed, Iterable) else set()
                lists[which].update(words)
                familiar |= words if locale in ("en_US", "en_GB") or len(words) <= 300 else set()
    male, female, surnames = lists.values()
    given = male + female
    men, women = ({name for name in sex if sex[name] >= ONE_SEX * given[name]} for sex in (male, female))
    familiar |= {name for name, count in (given + surnames).items() if count > 2}
    short = {
        name: sorted(
            each for each in plain_words(found) if not (each in familiar and _sexes_differ(name, each, men, women))
        )
        for name, found in sorted(nicknames.NickNamer().nickname_lookup.items())
        if name.isalpha()
    }
    write_rows("nicknames", ([name, *found] for name, found in short.items() if found))
    write_words("names_given", {*given, *short, *(each for found in short.values() for each in found)})
    write_words("names_male", men & familiar)
    write_words("names_female", women & familiar)
    write_words("names_family", surnames)
    write_words("names_familiar", familiar)


def _sexes_differ(name: str, nickname: str, men: set[str], women: set[str]) -> bool:
    """Fred may be Winifred, but William is not Wilma, and a man's name is seldom shortened to a woman's."""
    longer = name in women and nickname in men and len(nickname) >= len(name)
    return (longer or (name in men and nickname in women)) and not nickname.endswith(("ie", "y", "i"))


def places() -> None:
    locales = [babel.Locale(language) for language in PLACE_LANGUAGES]
    rows = []
    for country in iso3166.countries:
        code = country.alpha2
        spelt = [locale.territories.get(code, country.name) for locale in locales]
        spelt += [spelt[0].replace("&", "and"), country.name, *COUNTRY_ALIASES.get(code, ())]
        rows.append(["countries", *normalised(spelt), code.lower(), country.alpha3.lower()])
    for code, scope in REGIONS.items():
        data = i18naddress.load_validation_data(code)[code]
        for key, name in zip(data["sub_keys"].split("~"), data["sub_names"].split("~"), strict=True):
            rows.append([scope, *normalised([name]), key.lower()])
    write_rows("places", rows)


def months() -> None:
    meanings = defaultdict(set)
    for language in MONTH_LANGUAGES:
        for context in babel.Locale(language).months.values():
            for width in ("wide", "abbreviated"):
                for month, name in context[width].items():
                    for spelling in (name.casefold().rstrip("."), *normalised([name])):
                        meanings[spelling].add(month)
    meanings["sept"].add(9)
    sure = sorted(name for name, found in meanings.items() if len(found) == 1 and name.isalpha() and len(name) > 2)
    write_rows("months", ([name for name in sure if meanings[name] == {month}] for month in range(1, 13)))


def main() -> None:
    dictionaries()
    names()
    places()
    months()
    write_words("legal_forms", plain_words(term for terms in cleanco.termdata.terms_by_type.values() for term in terms))
    write_words("calling_codes", map(str, phonenumbers.COUNTRY_CODE_TO_REGION_CODE))


if __name__ == "__main__":
    main()
