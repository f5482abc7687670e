// Streams a buffer through the cache, and leaves half of the lines dirty.
__kernel void evict(__global uint4* data) {
  const size_t i = get_global_id(0);
  data[get_global_size(0) + i] = data[i];
}
