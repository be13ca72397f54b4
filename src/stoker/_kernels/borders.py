"""What lies beyond the ends of an axis. Importing this loads no Numba."""

# Before `abcd` comes a constant, or `aa`, `ba`, `cb` or `cd`. Those after CLAMP reach far inside.
CONSTANT, CLAMP, REFLECT, REFLECT_101, WRAP = range(5)

OPENCV_NAMES = {
    "constant": CONSTANT,
    "replicate": CLAMP,
    "reflect": REFLECT,
    "reflect_101": REFLECT_101,
    "wrap": WRAP,
}
