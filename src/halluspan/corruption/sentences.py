"""The sentences of a record's evidence that could stand alone as an answer."""

from collections.abc import Iterator

import regex

from halluspan.records import Record
from halluspan.words import folded_words, sentence_ranges

from .language import Language, strays_into_english

MIN_WORDS, MAX_CHARS = 5, 300

_BULLET = r"(?:[-*+•>]|\d{1,3}[.)])[ \t]|\d{1,3}、"
_MARKUP = [
    (regex.compile(pattern, regex.MULTILINE), kept)
    for pattern, kept in [
        (r"\r\n?", "\n"),
        (r"^```(?s:.*?)(?:^```|\Z)|^ {0,3}#.*", ""),
        (r"!\[[^\[\]\n]*\]\([^()\s]*\)", ""),
        (r"\[([^\[\]\n]*)\]\([^()\s]*\)", r"\1"),
        (r" ?(?:\[\^?[\d,–\- ]{1,20}\]|\[(?:\w|citation needed)\]|【\d+】)", ""),
        (r"\*\*|__|`|(?<![\w*])[*_](?=\w)|(?<=[\w.])[*_](?!\w)", ""),
        # A long line that breaks off in mid-sentence was wrapped by an editor.
        (rf"\n(?<=.{{50}}[^.!?:。！？：؟।\s] ?\n)(?![ \t]*+(?:{_BULLET}|$))", " "),
        (rf"^[ \t]*+(?:(?:{_BULLET})[ \t]*)+", ""),
        # A no-break space stays only inside a number; elsewhere it would hide the tables' phrases.
        (r"[ \t]{2,}|\t|(?<!\d)\u00a0|\u00a0(?!\d)", " "),
    ]
]
_WHOLE = regex.compile(r"[\p{Lu}\p{Lo}\d\"“„«《].*[^.][.。।]")
# Labels, table rows, formulas, links and the like.
_NOT_PROSE = regex.compile(r"[：|\\=<>{}\[\]*#⟦⟧?？؟]|:(?![\d\p{Ll}])|\p{Han}:")


def candidate_sentences(record: Record, language: Language) -> list[str]:
    """Clean statements in the record's language, those most like an answer to its question first."""
    found = dict.fromkeys(
        s for text in record.evidence for s in _sentences(text) if _stands_alone(s, language)
    )
    asked = _stems(record.question, language)
    # Evidence tends to answer first and digress later, so an early sentence gets a bonus.
    scores = {
        sentence: len(asked & _stems(sentence, language)) / (len(asked) or 1) + 0.5 / (1 + position)
        for position, sentence in enumerate(found)
    }
    return sorted(scores, key=lambda sentence: -scores[sentence])


def _sentences(text: str) -> Iterator[str]:
    for pattern, kept in _MARKUP:
        text = pattern.sub(kept, text)
    return (text[start:end] for start, end in sentence_ranges(text))


def _stands_alone(sentence: str, language: Language) -> bool:
    if len(sentence) > MAX_CHARS or not _WHOLE.fullmatch(sentence) or _NOT_PROSE.search(sentence):
        return False
    return (
        len(folded_words(sentence)) >= MIN_WORDS
        and all(sentence.count(left) == sentence.count(right) for left, right in ("()", "（）", "«»", "《》"))
        and sentence.count('"') % 2 == 0
        and not language.openers.match(sentence)
        and not language.asides.search(sentence)
        # Evidence is often English whatever the question's language, and a table would garble it.
        and not strays_into_english(sentence, language.code)
    )


def _stems(text: str, language: Language) -> set[str]:
    return {word[:5] for word in folded_words(text) if word not in language.function_words}
