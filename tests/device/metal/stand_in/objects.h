// The objects that both halves of the stand-in for Metal know.
#pragma once

#include "device/metal/stand_in/compiler.h"
#include "device/metal/stand_in/runtime.h"

namespace stand_in {

constexpr Word kMostThreads = 1024, kThreadgroupBytes = 32768;

struct Pipeline : Object {
  Pipeline(Program its_program, const shim::Kernel& its_kernel)
      : Object("MTLComputePipelineState"), program(std::move(its_program)), kernel(its_kernel) {}
  Word receive(const Message& m) override {
    return m == "maxTotalThreadsPerThreadgroup"   ? kMostThreads
           : m == "staticThreadgroupMemoryLength" ? 0
                                                  : kNotUnderstood;
  }
  Program program;
  const shim::Kernel& kernel;
};

// Each answers one of MTLDevice's messages.
Word new_buffer(const Message& m);
Word new_queue(Object& device);

}  // namespace stand_in
