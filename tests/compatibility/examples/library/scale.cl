// `factor` is a constant that the caller sets.
__kernel void scale(__global const float* x, __global float* y) { y[get_global_id(0)] = factor * x[get_global_id(0)]; }
