// Reads what ptxas and nvdisasm say of a cubin.
#pragma once

#include "device/listing.h"
#include "device/resources.h"

namespace kgauge {

// Takes the lines of `ptxas -v` out of a log, and gives their figures.
std::vector<Resources> take_ptxas_figures(std::string& log);

// Empty if there is none.
std::string nvdisasm_program();
Listing disassemble_cubin(const std::string& cubin, const UsersFile& users_file);
// Of `nvdisasm -c -gi`.
std::vector<CompiledFunction> read_sass(const std::string& text, const UsersFile& users_file);

}  // namespace kgauge
