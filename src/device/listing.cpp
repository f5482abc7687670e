#include "device/listing.h"

#include <algorithm>

namespace kgauge {

void add_loop(std::vector<Loop>& loops, uint64_t branch, uint64_t target) {
  if (target >= branch) return;
  std::erase_if(loops, [&](const Loop& loop) { return loop.first == target; });
  loops.push_back({target, branch});
}

void set_depths(CompiledFunction& function, const std::vector<Loop>& loops) {
  for (Instruction& instruction : function.instructions) {
    instruction.depth = static_cast<int>(
        std::count_if(loops.begin(), loops.end(), [&](const Loop& loop) { return loop.holds(instruction); }));
  }
}

}  // namespace kgauge
