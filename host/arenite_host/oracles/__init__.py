"""What a model should give, and how a board's outputs are judged against that."""
