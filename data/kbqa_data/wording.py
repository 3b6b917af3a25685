"""Readable names from ids, and which texts are values rather than things."""

import re
from urllib.parse import unquote

import numpy as np
import pyarrow.compute as pc

from kbqa_data.texts import Mask, Texts, matches, texts, to_numpy

FREEBASE = "www.freebase.com/"
IRI = re.compile(r"<?(?:[a-z][a-z0-9+.-]*://[^/\s]*|urn:(?:[^:\s]*:)*)(\S*?)>?")
PREFIXED = re.compile(r"(?:[a-z][a-z0-9-]*)?:([^\s:]\S*)")
WORD_START = re.compile(r"(?<=[a-zà-öø-ÿ])(?=[A-ZÀ-ÖØ-Þ])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")

MACHINE_ID = r"^(www\.freebase\.com/|/[mg]/|(fb:)?[mg]\.[0-9]|_:)"
SERIAL = r"(^|[/#:])([0-9]+|[QP][0-9]+|[A-Za-z]{1,8}[-_]?[0-9]{3,}|[0-9a-fA-F-]{32,36})>?$"
NUMBER = (
    r"^[-+−(]?[$€£¥]? ?((0|[1-9][0-9]*)([.,'’ \x{a0}\x{202f}][0-9]+)*|\.[0-9]+)([eE][-+]?[0-9]+)?"
    r"[ \x{a0}]?[%$€£¥)]?$"
)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"[0-9]{1,2}:[0-9]{2}[0-9:.]*( ?[AaPp][Mm])?(Z| ?[-+][0-9:]+)?"
DATE = (
    rf"^(([0-9]{{4}}-[0-9]{{2}}|[0-9]{{1,4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,4}}"
    rf"|([0-9]{{1,2}}[ -])?{_MONTH}[ -][0-9]{{4}}|[0-9]{{1,2}}-{_MONTH}-[0-9]{{2}}"
    rf"|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}})([T ]{_TIME})?|{_TIME})$"
)
DESCRIPTION_CHARACTERS = 100


def is_description(column: Texts) -> Mask:
    long = to_numpy(pc.utf8_length(column)) > DESCRIPTION_CHARACTERS
    long[long] = matches(column.filter(long), r"\s|[^\x00-\x7f]")  # A long IRI is still an id.
    return long


def is_value(column: Texts) -> Mask:
    return matches(column, f"{NUMBER}|{DATE}") | is_description(column)


def local_name(identifier: str) -> str | None:
    """What follows the namespace of an IRI or prefixed name; None for any other id."""
    if iri := IRI.fullmatch(identifier):
        path = iri[1].rstrip("/#")
        # Names in encyclopaedias may hold slashes, as in .../resource/AC/DC.
        local = re.split(
            r".*#|^/(?:resource|wiki)/" if re.search("#|^/(resource|wiki)/", path) else "/", path
        )
        return unquote(local[-1]) or None
    prefixed = PREFIXED.fullmatch(identifier)
    return unquote(prefixed[1]) if prefixed else None


def words(identifier: str) -> str:
    """`birthPlace`, `BIRTH_PLACE` and `birth-place` all give "birth place"."""
    pieces = re.findall(r"[^\s_\-.:~/]+", WORD_START.sub(" ", identifier))
    return " ".join(
        piece if piece.isupper() and not identifier.isupper() else piece.lower() for piece in pieces
    )


def relation_wording(identifier: str) -> str:
    if not identifier.startswith((FREEBASE, "/")):
        return words(local_name(identifier) or identifier) or identifier
    *kinds, last = map(words, identifier.removeprefix(FREEBASE).split("/"))
    # A path repeats its domain, which need only be said once.
    return " / ".join(filter(None, [*dict.fromkeys(kinds), last])) or identifier


def names_from_ids(ids: Texts) -> Texts:
    """Undo the way that most of these ids join their words, and no other: `Spider-Man` may be meant."""
    originals = ids.to_pylist()
    local_names = [local_name(identifier) for identifier in originals]
    names = texts([local or original for local, original in zip(local_names, originals, strict=True)])
    namespaced = np.array([local is not None for local in local_names], dtype=bool)
    for group in (namespaced, ~namespaced):
        chosen = names.filter(group)
        joints = {
            " ": " ",
            "_": r"[^_]_+[^_]",
            "-": r"[\pL)]-[\pL(]",
            "case": r"^\pL*\p{Ll}\p{Lu}\p{Ll}\pL*$",
        }
        counts = {joint: matches(chosen, pattern).sum() for joint, pattern in joints.items()}
        usual = max(counts, key=counts.__getitem__)
        unspaced = group & ~matches(names, " ")
        chosen = names.filter(unspaced)
        if usual == "case":
            chosen = pc.replace_substring_regex(chosen, r"(\p{Ll})(\p{Lu})", r"\1 \2")
        if usual == "-":
            chosen = pc.replace_substring_regex(chosen, r"([^-])-([\pL(])", r"\1 \2")
        chosen = pc.utf8_trim_whitespace(pc.replace_substring_regex(chosen, "_+", " "))
        if usual != " ":
            names = pc.replace_with_mask(names, unspaced, chosen)
    return pc.if_else(pc.equal(names, ""), ids, names)
