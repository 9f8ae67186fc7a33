"""The oracle's first home, for programs that import it from here. Nothing in the package does."""

from arenite_host.reference import Reference, State, evaluate

__all__ = ["Reference", "State", "evaluate"]
