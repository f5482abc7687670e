// metal-cpp, and the rules of ownership that go with it.
#pragma once

#include <Foundation/Foundation.hpp>
#include <Metal/Metal.hpp>
#include <string>

namespace kgauge {

// Take what comes from new, alloc, copy or Create with NS::TransferPtr, and anything else with NS::RetainPtr.
template <typename T>
using Ref = NS::SharedPtr<T>;

// Metal autoreleases command buffers, encoders, errors and its own temporaries, so every call is made under one of
// these.
class Pool {
 public:
  Pool() : pool_(NS::AutoreleasePool::alloc()->init()) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { pool_->release(); }

 private:
  NS::AutoreleasePool* pool_;
};

// Null unless the text is UTF-8.
inline NS::String* ns_string(const std::string& text) {
  return NS::String::string(text.c_str(), NS::UTF8StringEncoding);
}
inline std::string text_of(const NS::String* text) {
  const char* bytes = text != nullptr ? text->utf8String() : nullptr;
  return bytes != nullptr ? bytes : "";
}
inline std::string text_of(const NS::Error* error) {
  return error != nullptr ? text_of(error->localizedDescription()) : "Metal gives no reason";
}

}  // namespace kgauge
