"""CUDA kernels as a user of `numba_function` writes them."""

from numba import cuda


def rotate_on_gpu(target, source):
    (first_y, first_x), (step_y, step_x) = cuda.grid(2), cuda.gridsize(2)
    for y in range(first_y, target.shape[0], step_y):
        for x in range(first_x, target.shape[1], step_x):
            for channel in range(target.shape[2]):
                target[y, x, channel] = source[x, target.shape[0] - 1 - y, channel]


def split_on_gpu(reds, greens, blues, images):
    sample = cuda.blockIdx.x
    red, green, blue, image = reds[sample], greens[sample], blues[sample], images[sample]
    for y in range(cuda.threadIdx.x, image.shape[0], cuda.blockDim.x):
        for x in range(image.shape[1]):
            red[y, x], green[y, x], blue[y, x] = image[y, x, 0], image[y, x, 1], image[y, x, 2]
