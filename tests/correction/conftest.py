import copy
from dataclasses import replace

import pytest
import torch

from halluspan import Detector


@pytest.fixture(scope="session")
def lenient(tiny_detector):
    """The tiny model's judgement is chance, so this one's gate lets every revision pass."""
    detector = copy.copy(tiny_detector)
    detector.settings = replace(detector.settings, gate=2)
    return detector


@pytest.fixture(scope="session")
def strict(tiny_model):
    """A detector that flags every word."""
    detector = Detector.from_pretrained(tiny_model, dtype=torch.float32)
    detector.network.model.classifier.bias.data[1] = 1000
    return detector
