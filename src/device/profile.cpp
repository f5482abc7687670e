#include "device/profile.h"

#include <algorithm>
#include <tuple>

namespace kgauge {
namespace {

class Untimed : public Timer {
 public:
  using Around = std::function<void(const std::function<void()>&)>;
  explicit Untimed(const Around& around) : around_(around) {}
  [[nodiscard]] TimerInfo info() const override { return {}; }
  void sample(const std::function<void()>& work) override { around_(work); }
  std::vector<Sample> collect() override { return {}; }

 private:
  const Around& around_;
};

// The nearest at or before `at`, or else `at` itself.
size_t last_of(const std::vector<Instruction>& all, size_t at, std::initializer_list<InstructionKind> kinds) {
  for (size_t i = at + 1; i-- > 0;) {
    if (contains(kinds, all[i].kind)) return i;
  }
  return at;
}

// A warp is sampled at the instruction that it cannot issue yet, which is mostly not the one to blame.
std::vector<Stalls> charged(const std::vector<Instruction>& all, const PcSamples& samples) {
  using enum InstructionKind;
  std::vector<Stalls> stalls(all.size());
  for (const auto& [offset, sampled] : samples) {
    const auto after =
        std::partition_point(all.begin(), all.end(), [pc = offset](const auto& each) { return each.offset <= pc; });
    if (after == all.begin()) continue;
    const size_t at = after - all.begin() - 1;
    const size_t access = last_of(all, at, {GlobalLoad, GlobalStore, AsyncCopy, Local, Atomic});
    stalls[all[at].far_source >= 0 ? all[at].far_source : access].memory += sampled.memory;
    stalls[access].memory_queue += sampled.memory_queue;
    stalls[all[at].near_source >= 0 ? all[at].near_source : at].shared += sampled.shared;
    stalls[last_of(all, at, {Barrier})].barrier += sampled.barrier;
    for (const auto member : {&Stalls::running, &Stalls::pipe, &Stalls::dependency, &Stalls::other})
      stalls[at].*member += sampled.*member;
  }
  return stalls;
}

}  // namespace

void fields(Archive& archive, Stalls& stalls) {
  auto& [running, memory, memory_queue, shared, barrier, pipe, dependency, other] = stalls;
  archive.those_set("running, memory, memory_queue, shared, barrier, pipe, dependency, other", running, memory,
                    memory_queue, shared, barrier, pipe, dependency, other);
}

std::pair<std::string, double> Utilisation::busiest() const {
  return std::max<std::pair<std::string, double>>({{"DRAM", dram},
                                                   {"L2", l2},
                                                   {"L1 and shared memory", l1},
                                                   {"instruction issue", issue},
                                                   {"the FMA pipe", fma},
                                                   {"the integer pipe", alu},
                                                   {"the f64 pipe", f64},
                                                   {"the tensor pipe", tensor},
                                                   {"the special-function pipe", special},
                                                   {"an atomic unit", atomic}},
                                                  [](const auto& a, const auto& b) { return a.second < b.second; });
}

KernelProfile& Profile::kernel(const std::string& name) {
  const auto found = std::find_if(kernels.begin(), kernels.end(), [&](const auto& each) { return each.name == name; });
  return found != kernels.end() ? *found : kernels.emplace_back(KernelProfile{name});
}

void ProfileRequest::replay_within(const std::function<void(const std::function<void()>&)>& around) const {
  Untimed timer(around);
  replay(timer);
}

void add_sites(std::vector<Site>& sites, const CompiledFunction& function, const PcSamples& samples) {
  const std::vector<Stalls> stalls = charged(function.instructions, samples);
  std::map<std::tuple<std::string, int, InstructionKind, int, int>, size_t> places;
  for (size_t i = 0; i < stalls.size(); ++i) {
    const Instruction& each = function.instructions[i];
    const auto [place, added] =
        places.try_emplace({each.where.file, each.where.line, each.kind, each.bytes, each.depth}, sites.size());
    if (added) sites.push_back({each.where.file, each.where.line, each.kind, each.bytes, each.depth});
    Site& site = sites[place->second];
    ++site.instructions;
    for (const auto member : {&Stalls::running, &Stalls::memory, &Stalls::memory_queue, &Stalls::shared,
                              &Stalls::barrier, &Stalls::pipe, &Stalls::dependency, &Stalls::other})
      site.samples.*member += stalls[i].*member;
  }
}

}  // namespace kgauge
