"""Margins to points, so that a threshold means the same false-positive rate under every model."""

from dataclasses import dataclass

from gateway.scoring.model import Floats

SPAM_THRESHOLD = 5.0


@dataclass(frozen=True, slots=True)
class Calibration:
    threshold: float  # the margin that is worth SPAM_THRESHOLD points
    slope: float  # points for each unit of margin

    def points(self, margins: Floats) -> Floats:
        return SPAM_THRESHOLD + (margins - self.threshold) * self.slope
