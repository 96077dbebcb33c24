"""The one way in which every door gets a verdict."""

from gateway.judge.judge import Judge
from gateway.judge.settings import JudgeSettings

__all__ = ["Judge", "JudgeSettings"]
