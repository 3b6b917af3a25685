"""Which file of a data set's folder holds what."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from kbqa_data.files import plain_name
from kbqa_data.formats import TABLE_ENDINGS

RDF_ENDINGS = {".nt", ".ttl", ".nq", ".trig", ".n3"}
SPLIT = r"(train|valid|validation|dev|test)"
QUESTIONS = re.compile(rf"(?:annotated_fb_data|questions|qa)(?:[-_.]{SPLIT})?|{SPLIT}[-_.]questions")
FACTS = re.compile(rf"(?:(?:wordnet-mlj12|freebase_mtr100_mte100)-)?{SPLIT}(_negatives)?")
NAMES = {"names", "entity_names", "fb5m.name"}
WHOLE_GRAPHS = {"graph.txt", "kb.txt"}
DOCUMENTS = ("readme", "license", "licence", "notice")


@dataclass(frozen=True)
class FactFile:
    path: Path
    split: str | None = None
    negative: bool = False


@dataclass
class Layout:
    facts: list[FactFile] = field(default_factory=list)
    names: list[Path] = field(default_factory=list)
    relation_names: list[Path] = field(default_factory=list)
    questions: dict[str, Path] = field(default_factory=dict)
    unread: list[Path] = field(default_factory=list)


def split_name(split: str) -> str:
    return "valid" if split in ("dev", "validation") else split


def find_layout(folder: Path, freebase: str = "FB2M") -> Layout:
    layout, others = Layout(), []
    for path in sorted(folder.iterdir()):
        name = plain_name(path)
        if path.name.startswith((".", "~$")) or name.stem.startswith((*DOCUMENTS, "relation_pools_")):
            continue
        if path.is_dir() or name.suffix not in TABLE_ENDINGS | RDF_ENDINGS:
            layout.unread.append(path)
        elif name.stem in NAMES:
            layout.names.append(path)
        elif name.stem == "relation_names":
            layout.relation_names.append(path)
        elif found := QUESTIONS.fullmatch(name.stem):
            layout.questions[split_name(found[1] or found[2] or "train")] = path
        elif found := FACTS.fullmatch(name.stem):
            layout.facts.append(FactFile(path, split_name(found[1]), negative=bool(found[2])))
        elif name.name in WHOLE_GRAPHS:
            layout.facts.append(FactFile(path))
        else:
            others.append(path)
    layout.facts += map(FactFile, sorted(folder.glob(f"freebase-subsets/freebase-{freebase}.txt*"))[:1])
    layout.facts.sort(key=lambda file: (None, "train", "valid", "test").index(file.split))
    layout.questions |= _metaqa_questions(folder)
    # A benchmark's folder also holds dictionaries and glosses, which are not facts.
    if layout.facts:
        layout.unread += others
    else:
        layout.facts = [FactFile(path) for path in others]
    used = [*layout.questions.values(), *(file.path for file in layout.facts)]
    layout.unread = [path for path in layout.unread if not any(path in file.parents for file in used)]
    return layout


def _metaqa_questions(folder: Path) -> dict[str, Path]:
    def find(hops: int, split: str) -> Path | None:
        paths = (
            path for inner in ("", "vanilla/") for path in folder.glob(f"{hops}-hop/{inner}qa_{split}.txt*")
        )
        return min(paths, default=None)

    train, dev = find(1, "train"), find(1, "dev")
    found = {
        "train": train or dev,
        "valid": train and dev,
        "test": find(1, "test"),
        "two-step": find(2, "dev"),
    }
    return {split: path for split, path in found.items() if path}
