"""A verdict and a recipient in, an action and header changes out. Pure: no I/O."""

from gateway.policy.decision import ACTIONS, Action, Decision, Origin, Policy
from gateway.policy.headers import HeaderChanges
from gateway.policy.settings import PolicySettings

__all__ = ["ACTIONS", "Action", "Decision", "HeaderChanges", "Origin", "Policy", "PolicySettings"]
