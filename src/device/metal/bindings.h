// Checks a launch against what a pipeline says that it needs. Metal itself would abort, or read what is not there.
#pragma once

#include <optional>

#include "device/code.h"
#include "device/metal/api.h"

namespace kgauge {

// Inline bytes are padded to a multiple of this.
constexpr int64_t kInlinePaddingBytes = 16;

// Unsigned types count as the signed ones of their size. Nothing for a vector or a struct.
std::optional<DType> plain_type(MTL::DataType type);
// Whether a value of one may be passed for the other: they differ at most in sign.
bool same_but_for_sign(DType a, DType b);

// Each length of threadgroup memory, by its index: `shared`, or the local(..) arguments.
std::vector<std::pair<int, int64_t>> threadgroup_lengths(const Launch& launch);

void check_bindings(const Launch& launch, MTL::Device& device, MTL::ComputePipelineState& pipeline,
                    const MTL::ComputePipelineReflection& reflection);

}  // namespace kgauge
