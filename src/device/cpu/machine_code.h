// Reads what the compiler and objdump say of a processor's code: which loops are vectorised, and why others are not.
#pragma once

#include "device/listing.h"

namespace kgauge {

// Those that make a compiler give line numbers, and its reasons for leaving loops scalar.
Strings remark_flags(const std::string& compiler_version);
// Takes those reasons out of a log.
std::vector<Remark> take_remarks(std::string& log, const UsersFile& users_file);

Listing disassemble_library(const std::string& path, const UsersFile& users_file);
// Of `objdump -d -l -C --no-show-raw-insn`, for x86-64 or arm64.
std::vector<CompiledFunction> read_objdump(const std::string& text, const UsersFile& users_file);

}  // namespace kgauge
