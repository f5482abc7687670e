// What the two halves of the C++ interface share.
#pragma once

namespace kgauge::api {

// A place in the caller's source, for messages. Leave it to its default.
struct Where {
  const char* file;
  int line;

  static constexpr Where here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) { return {file, line}; }
};

// Converts to the backend's own type, such as cudaStream_t or MTL::Buffer*. It is null where the backend has none.
struct Handle {
  void* handle = nullptr;

  template <typename T>
  operator T*() const {
    return static_cast<T*>(handle);
  }
};
using Stream = Handle;

}  // namespace kgauge::api

// The library's own sources have other types of these names.
#ifndef KGAUGE_INTERNAL
namespace kgauge {
using namespace api;
}
#endif
