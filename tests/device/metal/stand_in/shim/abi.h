// What the stand-in and the kernels that it compiles know of each other.
#pragma once

namespace shim {

// The roles of parameters. From kFirstPosition on, they are the attributes that place a thread.
constexpr int kBuffer = 0, kThreadgroup = 1, kFirstPosition = 2;

struct Parameter {
  int role, index;
  const char* name;
  bool writable, by_value;
  unsigned long size_bytes, data_type;
};

struct Kernel {
  const char* name;
  // Each argument is the address of its memory, or of three unsigned numbers.
  void (*run)(void* const* arguments);
  const Parameter* parameters;
  int count;
};

struct Library {
  const Kernel* kernels;
  int count;
  void (**barrier)();
  unsigned* thread_index;  // in its threadgroup, of the thread that is running
};

}  // namespace shim
