"""Random operators, and the generators that they draw from."""

from stoker.dynamic._rng import RNG as RNG
from stoker.dynamic._rng import get_default_rng as get_default_rng
from stoker.dynamic._rng import set_seed as set_seed
