"""Arrays in, arrays out. Kernels import only NumPy, Numba and, under `gpu`, torch and Triton."""
