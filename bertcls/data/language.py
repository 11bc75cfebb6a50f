"""Which kind of encoder a set of texts needs."""

import random
from collections.abc import Sequence
from typing import Literal

import py3langid

Language = Literal["en", "zh", "multilingual"]

SAMPLE_TEXTS = 500
SAMPLE_CHARACTERS = 300
FOREIGN_SHARE = 0.1
# In log-odds. A few English words often look a little more like some other language, but seldom by this much.
CLEAR_MARGIN = 10.0

# Short Mandarin texts are often taken for Wu or Cantonese, which the same encoder reads.
_COVERS: dict[Language, tuple[str, ...]] = {"en": ("en",), "zh": ("zh", "wuu", "yue")}


def language_of(texts: Sequence[str]) -> Language:
    """English or Chinese, unless more than a tenth of the texts are clearly in another language."""
    chosen = random.Random(0).sample(range(len(texts)), min(len(texts), SAMPLE_TEXTS))
    starts = (texts[index][:SAMPLE_CHARACTERS].lower() for index in chosen)
    scores = [dict(py3langid.rank(start)) for start in starts if any(map(str.isalpha, start))]
    for language, codes in _COVERS.items():
        margins = [max(score.values()) - max(score[code] for code in codes) for score in scores]
        if sum(margin > CLEAR_MARGIN for margin in margins) <= FOREIGN_SHARE * len(scores):
            return language
    return "multilingual"
