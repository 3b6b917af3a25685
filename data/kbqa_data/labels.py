"""Relations that give a name rather than state a fact."""

import numpy as np
import pyarrow.compute as pc

from kbqa_data.part import Names, Part, Rank
from kbqa_data.table import title_key
from kbqa_data.wording import local_name

# Only these: elsewhere `label` may be a record company and `title` a track or an office.
STANDARD_LABELS = {
    "http://www.w3.org/2000/01/rdf-schema#label",
    "http://purl.org/dc/terms/title",
    "http://purl.org/dc/elements/1.1/title",
    "rdfs:label",
    "dc:title",
    "dcterms:title",
}
RANKS = (
    dict.fromkeys(("preflabel", "preferredlabel"), Rank.LABEL)
    | dict.fromkeys(("name", "hasname", "fullname", "displayname", "typeobjectname"), Rank.NAME)
    | dict.fromkeys(("altlabel", "hiddenlabel", "alternatename", "alternativename", "altname"), Rank.ALIAS)
    | dict.fromkeys(("alias", "alsoknownas", "nick", "nickname", "synonym", "hasexactsynonym"), Rank.ALIAS)
)


def relation_key(relation: str) -> str:
    return title_key(local_name(relation) or relation)


def naming_rank(relation: str) -> Rank | None:
    return Rank.LABEL if relation.strip("<>") in STANDARD_LABELS else RANKS.get(relation_key(relation))


def add_names_from_facts(part: Part) -> None:
    """In a table of triples such rows stay facts, and name their heads as well."""
    for position, relation in enumerate(part.relations.to_pylist()):
        if (rank := naming_rank(relation)) is not None:
            heads, _, tails = part.facts[part.facts[:, 1] == position].T
            part.names.append(Names(part.ids.take(heads), part.ids.take(tails), rank))
            others = part.facts[part.facts[:, 1] != position][:, ::2]
            only_names = pc.take(part.ids, np.setdiff1d(tails, np.append(others, heads)))
            part.literals.append(Names(only_names, only_names, Rank.LABEL))
