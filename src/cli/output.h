// Where a command's text and files go.
#pragma once

#include <cstdio>
#include <functional>
#include <map>

#include "model/contents.h"

namespace kgauge {

constexpr int kBadInput = 2, kNothingRan = 3, kSignalExitBase = 128;

// Paths by their flags, such as "--json". "-" is standard output. A flag that repeats is followed by = and its path.
using Destinations = std::map<std::string, std::string>;

void print_to(std::FILE* stream, const std::string& text);
// Whether this is a terminal that understands escapes.
bool is_terminal(std::FILE* stream);

bool is_standard_output(const std::string& path);
bool uses_standard_output(const Destinations& destinations);
// Fails now if a file could not be written later, or would replace one of the `inputs` or the user's own work.
void require_destinations(const Destinations& destinations, const Strings& inputs = {});

// The text comes first, so that nothing is lost if a file cannot be written. It gives way to a file on standard output.
void deliver(const Destinations& destinations, const std::string& text,
             const std::function<std::string(const std::string& flag)>& render);
// In the format that this flag names.
std::string rendered(const Contents& contents, const std::string& flag);
// In colour for a terminal, unless NO_COLOR is set.
std::string shown_text(const Contents& contents, const Destinations& destinations, bool verbose);
// With the warnings and errors, and with a comparison appended to GITHUB_STEP_SUMMARY. Returns the exit code.
int deliver_contents(const Destinations& destinations, const Contents& contents, bool verbose = false);

}  // namespace kgauge
