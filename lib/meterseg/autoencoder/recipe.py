"""The hyper-parameters of training."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    filters: int = 8  # of each width in an Inception block
    variation: float = 0.5  # how far training windows are reordered, shifted and stretched
    masking: float = 0.3  # the largest share of days, and of weeks, that training hides
