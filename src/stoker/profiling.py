"""What `Pipeline.stats` returns, and timelines for Perfetto."""

from stoker._engine.profile.report import Fallback, KernelTime, OperatorTime
from stoker._engine.profile.stats import Stats
from stoker._engine.profile.timeline import trace

__all__ = ["Fallback", "KernelTime", "OperatorTime", "Stats", "trace"]
