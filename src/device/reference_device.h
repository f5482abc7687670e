// A device that can also run kgauge's own routines: fills, references and comparisons.
#pragma once

#include "device/device.h"

namespace kgauge {

// For each of `batch` packed row-major problems, c (m by n) = or += a (m by k) times b (k by n).
struct MatrixProduct {
  const double* a;
  const double* b;
  double* c;
  int64_t batch, m, n, k;
  bool accumulate;
};

// Runs a KG_ROUTINE of base/portable/dialect.h over `count` items. A `brief` one is not worth waking other threads.
using Routines = std::function<void(const std::string& name, const void* params, int64_t count, bool brief)>;

class ReferenceDevice : public Device {
 public:
  virtual Routines load_routines(const std::string& source) = 0;
  virtual void multiply(const MatrixProduct& product) = 0;
  // How many items keep the device busy.
  [[nodiscard]] virtual int64_t lanes() const = 0;
};

// A whole buffer, and the span that covers it.
struct Block : Span {
  Block() = default;
  Block(Device& device, int64_t size) : owner_(device.allocate(size)) {
    buffer = owner_.get();
    size_bytes = size;
  }

 private:
  std::shared_ptr<Buffer> owner_;
};

}  // namespace kgauge
