"""Lets a test insist that a GPU did the decoding, so that it cannot pass on the host's pixels."""

import pytest

from stoker._features.images.sharing import NO_ENGINE


def assert_on_gpu(pipeline, name="JPEG", share=0.0, refused=0):
    """More than `share` of the route's samples went to the GPU, and at most `refused` came back."""
    route = pipeline.placement().routes[name]
    if NO_ENGINE in route.reasons:
        pytest.skip(NO_ENGINE)
    assert route.gpu > share * (route.gpu + route.host + route.refused), route
    assert route.refused <= refused, route
