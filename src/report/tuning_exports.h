// The winners of `kgauge tune`, for other programs.
#pragma once

#include "model/contents.h"

namespace kgauge {

// By the file's name: a C header for .h, .hpp and .cuh, T4 for a name that ends in T4.json, and otherwise the JSON that
// --winners reads.
std::string tuning_export(const Report& report, const std::string& file);

// Whether an earlier export wrote this header, so that it is no work of the user's.
bool is_exported_header(const std::string& file);

}  // namespace kgauge
