// One thread waits on the GPU's own clock, so that the true time is known.
__global__ void spin(long wait_ns) {
  long start_ns, now_ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start_ns));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
  } while (now_ns - start_ns < wait_ns);
}
