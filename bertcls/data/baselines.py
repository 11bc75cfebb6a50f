"""What a model has to beat: the most common class, and TF-IDF with a linear model."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from bertcls.data.examples import Split
from bertcls.data.language import Language
from bertcls.data.profiles import UNSPACED

MAX_WEIGHTS = 50_000_000
"""Classes times features: 400 MB. Past it, the rarest n-grams are left out."""

PREDICT_ROWS = 10_000


def baseline_predictions(train: Split, test: Split, language: Language) -> dict[str, np.ndarray]:
    """(test rows,) class ids under "majority" and "tfidf"."""
    majority = np.full(len(test), np.bincount(train.labels).argmax(), np.int64)
    learnable = len(test) and len(np.unique(train.labels)) > 1 and train.has_input().any()
    return {"majority": majority, "tfidf": _tfidf(train, test, language) if learnable else majority}


def _tfidf(train: Split, test: Split, language: Language) -> np.ndarray:
    blocks = []
    if any(train.texts):
        vectorizer = _vectorizer(language, len(train.label_names))
        blocks.append((vectorizer.fit_transform(train.texts), vectorizer.transform(test.texts)))
    if train.numbers is not None:
        # A text's vector has length 1. Numbers on a larger scale, or outliers, would slow the solver down.
        shrink = FunctionTransformer(lambda scaled: scaled.clip(-5, 5) / 4)
        scaler = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), shrink)
        blocks.append((scaler.fit_transform(train.numbers), scaler.transform(test.numbers)))
    known, new = (
        sparse.hstack(list(map(sparse.csr_matrix, side)), "csr") for side in zip(*blocks, strict=True)
    )

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LinearSVC(dual=True, tol=0.1, max_iter=100, random_state=0).fit(known, train.labels)
    starts = range(0, len(test), PREDICT_ROWS)
    return np.concatenate([model.predict(new[start : start + PREDICT_ROWS]) for start in starts])


def _vectorizer(language: Language, classes: int) -> TfidfVectorizer:
    """Pairs of words, or of characters where a script has no spaces. Emoji and "?" count as words."""
    unspaced = UNSPACED.pattern[1:-1]
    tokens: dict[str, Any] = {"token_pattern": rf"[^\W{unspaced}]+|\S"}
    if language == "zh":
        tokens = {"analyzer": "char"}
    return TfidfVectorizer(
        ngram_range=(1, 2), sublinear_tf=True, max_features=MAX_WEIGHTS // classes, **tokens
    )
