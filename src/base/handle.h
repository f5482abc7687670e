// Owns any kind of handle that a driver or the system gives out.
#pragma once

#include <functional>
#include <utility>

namespace kgauge {

template <typename T>
class Handle {
 public:
  Handle() = default;
  template <typename Release>
  Handle(T value, Release release) : value_(value), release_(std::move(release)) {}
  Handle(Handle&& other) noexcept : value_(other.value_), release_(std::exchange(other.release_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    Handle old(std::move(*this));
    value_ = other.value_;
    release_ = std::exchange(other.release_, nullptr);
    return *this;
  }
  ~Handle() {
    if (release_) release_(value_);
  }

  [[nodiscard]] T get() const { return value_; }
  explicit operator bool() const { return static_cast<bool>(release_); }

 private:
  T value_{};
  std::function<void(T)> release_;
};

}  // namespace kgauge
