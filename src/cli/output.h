// Where a command's text and JSON go.
#pragma once

#include <cstdio>
#include <functional>
#include <string>

namespace kgauge {

constexpr int kBadInput = 2, kNothingRan = 3, kSignalExitBase = 128;

void print_to(std::FILE* stream, const std::string& text);

bool is_standard_output(const std::string& json_path);
// Fails now if the JSON could not be written later.
void require_json_path(const std::string& json_path);
// The text comes first, so that nothing is lost if the file cannot be written. It gives way to JSON on standard output.
void deliver(const std::string& json_path, const std::string& text, const std::function<std::string()>& json);

}  // namespace kgauge
