// What `explain` has found of a case, as lines for a terminal and for Markdown alike.
#pragma once

#include "report/report.h"

namespace kgauge {

struct ExplanationText {
  struct Item {
    std::string heading, source, text;  // the source is one line, or empty
  };
  std::string title;
  Strings figures;
  std::vector<Item> findings;
  Strings remarks;
};

// Of the cases that were explained and timed. What could not be looked at is said once.
std::vector<ExplanationText> explanations(const Report& report);

// "96 registers, 16 KiB of shared memory, .."
std::string resources_text(const Resources& resources);

}  // namespace kgauge
