"""Text as words, folded so that case, accents and punctuation do not matter."""

import unicodedata
from dataclasses import dataclass

import regex
from xxhash import xxh3_64_intdigest

# In these scripts a name may start or end at any character, so each one counts as a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = regex.compile(
    rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+(?:[+#]+(?!\w))?"  # The tail keeps C, C++ and C# apart.
    rf"|{_UNSPACED}\p{{M}}*"
    r"|(?<!\S)[!$%*+/=@#^~]{2,}(?=\?*(?!\S))",  # Some names hold no letter at all.
    regex.VERSION1,
)
_PLAIN_LETTERS = dict.fromkeys(range(0x300, 0x370)) | str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i"}
)


@dataclass(frozen=True, slots=True)
class Words:
    text: str
    spoken: str
    """What the encoder reads: `text` in lower case with blanks for punctuation, offsets unchanged."""
    starts: list[int]
    ends: list[int]
    folded: list[str]

    def __len__(self) -> int:
        return len(self.folded)

    def quote(self, first: int, last: int) -> str:
        return self.text[self.starts[first] : self.ends[last]]


def split_words(text: str) -> Words:
    lower = _lower(text)
    starts, ends, folded, spoken = [], [], [], []
    position = 0
    for match in _WORD.finditer(lower):
        start, end = match.span()
        word = match[0]
        starts.append(start)
        ends.append(end)
        folded.append(_plain(word))
        spoken.append(" " * (start - position) + word)
        position = end
    return Words(text, "".join(spoken), starts, ends, folded)


def fold(text: str) -> str:
    """The folded words of `text`, separated by single spaces."""
    words = _WORD.findall(_lower(text))
    return " ".join(words if text.isascii() else map(_plain, words))


def name_key(folded: str) -> int:
    """Spaces are left out, so that "Run-D.M.C." and "run dmc" meet."""
    return xxh3_64_intdigest(folded.replace(" ", "").encode())


def _lower(text: str) -> str:
    return text.replace("İ", "I").lower()  # İ alone grows when lowered, which would shift offsets.


def _plain(word: str) -> str:
    return (
        word if word.isascii() else unicodedata.normalize("NFKD", word).casefold().translate(_PLAIN_LETTERS)
    )
