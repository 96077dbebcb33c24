"""What every door does with a message: judge it, apply the policy, log it and record it."""

from gateway.pipeline.assessment import Assessment
from gateway.pipeline.pipeline import Pipeline

__all__ = ["Assessment", "Pipeline"]
