"""The oracle: what a model file means, in NumPy.

It shares only the graph, as it was read, with the compiler. Scaling, activation ranges, window geometry and
tables are all worked out again here, and no graph pass runs, so that a mistake on either side shows as a
difference. The import linter keeps the two apart. Each module offers its operators in a dict, REFERENCES.
"""

from arenite_host.reference.interpreter import Reference, State, evaluate

__all__ = ["Reference", "State", "evaluate"]
