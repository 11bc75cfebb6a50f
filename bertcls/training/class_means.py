"""A head that starts at the classes' mean texts, for runs too short to learn one from nothing.

The model then begins as a nearest-mean classifier, and its first gradients pull each text towards its own class,
where a random head's would disturb the encoder.
"""

import numpy as np
import torch

from bertcls.engine.rows import Rows
from bertcls.model import BertclsModel
from bertcls.tasks import task_of
from bertcls.training.embedding import pooled
from bertcls.training.path import ComputePath

LEAST_SHARPNESS, SHARPNESS_A_LOG_CLASS = 6, 2.3
"""A logit is a cosine times the sharpness, which must grow with the classes for one to stand out."""


@torch.no_grad()
def start_from_class_means(model: BertclsModel, train: Rows, path: ComputePath) -> None:
    vectors = pooled(model, train, path)
    centre = vectors.mean(axis=0)
    vectors -= centre
    means = task_of(vars(model.config)).memberships(train.targets).T @ vectors
    sharpness = LEAST_SHARPNESS + SHARPNESS_A_LOG_CLASS * np.log(len(means))
    lengths = np.linalg.norm(means, axis=1, keepdims=True) * np.linalg.norm(vectors, axis=1).mean()
    # Texts that the encoder cannot tell apart differ only by rounding, which must not be blown up.
    weight = sharpness * means / np.maximum(lengths, 1e-3 * (centre @ centre))
    model.classifier.weight[:, : len(centre)].copy_(torch.from_numpy(weight))
    model.classifier.bias.sub_(model.classifier.bias.new_tensor(weight @ centre))
