// What a sound quantiser may lose of each value that it stores in a block format.
#pragma once

#include "base/portable/blocks.h"
#include "formula/portable/bounded.h"

namespace kg {

struct BlockRange {
  double low, high, reach;  // the last is the most that any of the block's values may be off before it is quantised
};

// In ggml's symmetric formats the value of largest magnitude gets the code -`levels`, so the other sign's are cut a
// step short.
KG_FUNCTION double symmetric_loss(double v, BlockRange block, int levels) {
  const double step = larger(-block.low, block.high) / levels, opposite = v > 0 ? -block.low : block.high;
  return opposite + 2 * block.reach >= step * levels ? larger(step / 2, magnitude(v) - step * (levels - 1)) : step / 2;
}

// The OCP's scale may cut the largest values, and the next one up, which does not, has wider gaps.
KG_FUNCTION double mxfp4_loss(double v, double largest) {
  const double scale = unit_in_last_place(float_format(DType::E8M0), largest / 4);
  const auto loss_at = [&](double s) {
    return larger(s * unit_in_last_place(float_format(DType::F4E2M1), v / s) / 2, magnitude(v) - 6 * s);
  };
  return larger(loss_at(scale), largest > 6 * scale ? loss_at(2 * scale) : 0);
}

KG_FUNCTION double quantiser_loss(DType type, double v, BlockRange block) {
  const double largest = larger(-block.low, block.high) + block.reach, span = block.high - block.low;
  if (largest == 0) return 0;
  // The scale and the minimum are rounded to f16 after the codes have been chosen.
  const auto with_f16_fields = [&](double loss, double size, int levels) {
    return loss + size * power_of_two(-10) + levels * power_of_two(-24);
  };
  switch (type) {
    case DType::Q4_0: return with_f16_fields(symmetric_loss(v, block, 8), largest, 8);
    case DType::Q5_0: return with_f16_fields(symmetric_loss(v, block, 16), largest, 16);
    case DType::Q4_1: return with_f16_fields(span / 15 / 2, largest + span, 16);
    case DType::Q5_1: return with_f16_fields(span / 31 / 2, largest + span, 32);
    case DType::Q8_0: return with_f16_fields(largest / 127 / 2, largest * 0.6, 127);
    case DType::MXFP4: return mxfp4_loss(magnitude(v) + block.reach, largest);
    // The widest gap of iq4_nl is 24 of 127, and its scale is then fitted anew by least squares.
    default: return with_f16_fields(largest * 0.18, largest, 127);
  }
}

struct QuantiseJob {
  Bounded* expected;
  DType dtype;
};

// An item is a block.
KG_FUNCTION void allow_for_quantiser(const QuantiseJob& job, Range range) {
  const int count = values_in_block(job.dtype);
  for (i64 item = range.first; item < range.last; item += range.step) {
    Bounded* values = job.expected + item * count;
    BlockRange block{values[0].v, values[0].v, 0};
    for (int i = 0; i < count; ++i) {
      const double reach = is_finite(values[i].v) ? kSafety * values[i].e : infinity();
      block = {smaller(block.low, values[i].v), larger(block.high, values[i].v), larger(block.reach, reach)};
    }
    for (int i = 0; i < count; ++i) {
      const double loss = quantiser_loss(job.dtype, values[i].v, block) + 2 * block.reach;
      values[i].e = is_finite(block.reach) ? loss / kSafety : infinity();
    }
  }
}

}  // namespace kg
