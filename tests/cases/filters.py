from cases import EMPTY, fraction
from stoker import fn


def labelled(x):
    return fn.flip(x, horizontal=0)


CASES = {
    "experimental.dilate": (EMPTY, lambda x: fn.experimental.dilate(x, mask_size=[2, 5])),
    "experimental.erode": (EMPTY, lambda x: fn.experimental.erode(x, anchor=fn.random.coin_flip())),
    "experimental.median_blur": (EMPTY, lambda x: fn.experimental.median_blur(x)),
    "filter": (EMPTY, lambda x: fn.filter(labelled(x), fn.random.uniform(shape=[3, 2]))),
    "gaussian_blur": (EMPTY, lambda x: fn.gaussian_blur(labelled(x), sigma=fraction(fn))),
    "laplacian": (EMPTY, lambda x: fn.laplacian(labelled(x), scale=fraction(fn))),
}
