"""What `tailfold init` and `tailfold.fit` choose from the data: an encoder that can read it, and the folds."""

import re
from collections.abc import Collection, Sequence

from tailfold.config import schema
from tailfold.data.dataset import Dataset, Example
from tailfold.data.duplicates import find_groups

_ENCODERS = {
    "English": "sentence-transformers/all-mpnet-base-v2",
    "Chinese": "google-bert/bert-base-chinese",
    "another language, or several": "FacebookAI/xlm-roberta-base",
}
# Past this many characters, a base-size encoder takes over a quarter of an hour on two older cores.
_LARGE_CORPUS, _QUICK_ENGLISH = 3_000_000, "sentence-transformers/all-MiniLM-L6-v2"
# Common in English, and rare in other languages that use its letters.
_ENGLISH = re.compile(
    "the|and|of|to|it|that|this|with|you|not|for|are|have|has|be|my|they|we|can|when|but|from|what|at|i|is"
    "|she|his|her|would|should|after"
)


def default_folds(dataset: Dataset, views: Collection[str]) -> int:
    """The default, or fewer where there are fewer distinct texts or groups than that."""
    groups = find_groups([example for example in dataset.examples if example.part != "test"], views)
    return max(min(int(schema.Split().folds), len(set(groups.tolist()))), 3)


def default_encoder(examples: Sequence[Example]) -> tuple[str, str]:
    """The language that the texts seem to be in, and an encoder for it."""
    language = _detect_language(examples)
    characters = sum(len(segment) for example in examples for segment in next(iter(example.views.values())))
    return language, _QUICK_ENGLISH if language == "English" and characters > _LARGE_CORPUS else _ENCODERS[language]


def _detect_language(examples: Sequence[Example]) -> str:
    """A key of _ENCODERS. In doubt it is the multilingual one, which reads English too."""
    sample = examples[:: len(examples) // 2000 + 1]
    text = " ".join(segment for example in sample for segment in next(iter(example.views.values())))
    # A Chinese character carries about as much as a word does.
    words = re.findall(r"[\u3400-\u9fff]|[^\W\d_\u3400-\u9fff]+", text.lower())

    def share(chosen: Sequence[bool]) -> float:
        return sum(chosen) / max(len(words), 1)

    has_kana = share([bool(re.search(r"[\u3040-\u30ff]", word)) for word in words]) > 0.02
    if share(["\u3400" <= word <= "\u9fff" for word in words]) > 0.8 and not has_kana:
        return "Chinese"
    if (
        share([word.isascii() for word in words]) > 0.98
        and share([bool(_ENGLISH.fullmatch(word)) for word in words]) > 0.12
    ):
        return "English"
    return "another language, or several"
