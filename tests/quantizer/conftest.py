import numpy as np
import pytest


@pytest.fixture(autouse=True)
def same_draws_in_any_order(request):
    if hasattr(request.module, "RNG"):
        request.module.RNG.bit_generator.state = np.random.default_rng(1).bit_generator.state
