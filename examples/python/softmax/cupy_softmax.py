import cupy

normalise = cupy.ElementwiseKernel("T x, T top, T total", "T y", "y = exp(x - top) / total", "normalise")
total_of = cupy.ReductionKernel("T x, T top", "T total", "exp(x - top)", "a + b", "total = a", "0", "total_of")


def softmax(x: cupy.ndarray, y: cupy.ndarray) -> None:
    top = x.max(axis=-1, keepdims=True)
    normalise(x, top, total_of(x, top, axis=-1, keepdims=True), y)
