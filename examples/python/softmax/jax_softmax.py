import jax

softmax = jax.jit(jax.nn.softmax)
