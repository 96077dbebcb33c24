"""Sets the points scale from the margins of good mail that the model was not fitted on.

A site rarely has enough good mail to count one false positive in 400, so the rate is read off
an exponential tail fitted to the highest margins.
"""

from math import log

import numpy as np

from gateway.message import Channel
from gateway.scoring.calibration import Calibration
from gateway.scoring.model import Floats

# The share of good messages that reach the spam threshold.
FALSE_POSITIVE_RATE: dict[Channel, float] = {"mail": 0.0025, "sms": 0.0075}
POINTS_PER_TENFOLD = 5.0  # each further five points makes a false positive ten times rarer
# Validation ham comes from senders that also trained the model. With senders left out, the same
# rate needs a threshold this many points higher.
_STRANGERS_ALLOWANCE: dict[Channel, float] = {"mail": 2.5, "sms": 0.0}
# In margin. A tail that is short by chance makes points small, but strangers need no less room.
_LEAST_ALLOWANCE: dict[Channel, float] = {"mail": 0.2, "sms": 0.0}
FEWEST_HAM = 150  # below this, a parent's calibration is the better estimate

_TAIL_SHARE, _SHORTEST_TAIL = 0.025, 10
FEWEST_TO_MEASURE = 3 * _SHORTEST_TAIL
_SMALLEST_SPREAD = 0.05
# With no good mail to go by: flag only what the model puts well on the spam side.
_UNINFORMED = Calibration(threshold=0.5, slope=POINTS_PER_TENFOLD)


def calibrate(channel: Channel, ham_margins: Floats) -> Calibration:
    if len(ham_margins) < FEWEST_TO_MEASURE:
        return _UNINFORMED
    line = line_for_rate(ham_margins, FALSE_POSITIVE_RATE[channel])
    allowance = max(_STRANGERS_ALLOWANCE[channel] / line.slope, _LEAST_ALLOWANCE[channel])
    return Calibration(line.threshold + allowance, line.slope)


def line_for_rate(ham_margins: Floats, rate: float) -> Calibration:
    """The scale on which this share of mail like the given reaches the spam threshold."""
    count = max(_SHORTEST_TAIL, int(len(ham_margins) * _TAIL_SHARE))
    base, *tail = np.sort(ham_margins)[-count - 1 :].tolist()
    spread = max(float(np.mean(tail)) - base, _SMALLEST_SPREAD)
    rarer = count / len(ham_margins) / rate
    # From little mail the tail overshoots, so go no further than just past the worst case seen.
    threshold = min(base + spread * log(rarer), tail[-1] + spread / 2)
    return Calibration(threshold, slope=POINTS_PER_TENFOLD / (spread * log(10)))
