"""From a program to a plan: stages, then streaming, layout, splitting and paging, in that order."""
