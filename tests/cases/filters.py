from cases import EMPTY
from stoker import fn


def labelled(x):
    return fn.flip(x, horizontal=0)


CASES = {
    "filter": (EMPTY, lambda x: fn.filter(labelled(x), fn.random.uniform(shape=[3, 2]))),
}
