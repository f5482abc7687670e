// Whether a processor's kernel uses its lanes and its cores.
#include <algorithm>

#include "explain/evidence.h"

namespace kgauge {
namespace {

// The compiler names a loop by its first line, which is at or above those of its body.
const Remark* remark_on(const Location& hot, const std::vector<Remark>& remarks) {
  constexpr int kLongestLoop = 30;
  const Remark* nearest = nullptr;
  for (const Remark& remark : remarks) {
    const int above = hot.line - remark.where.line;
    if (remark.where.file != hot.file || above < 0 || above > kLongestLoop) continue;
    if (nearest == nullptr || remark.where.line > nearest->where.line) nearest = &remark;
  }
  return nearest;
}

// A vectorised loop has scalar code around it, for its last elements and for adding up its lanes.
Evidence without_remainders(Evidence e) {
  const std::vector<Site> all = e.profile.sites;
  for (Site& site : e.profile.sites) {
    const auto is_its_body = [&](const Site& other) {
      return other.kind == InstructionKind::VectorLoop && other.samples.total() > 0 && other.file == site.file &&
             std::abs(other.line - site.line) <= 1;
    };
    if (std::any_of(all.begin(), all.end(), is_its_body)) site.kind = InstructionKind::VectorLoop;
  }
  return e;
}

void not_vectorised(const Evidence& e, Leads& leads) {
  constexpr double kLeastShare = 0.3, kUsualLanes = 8;
  const double share = e.is_sampled() ? e.share_of({InstructionKind::ScalarLoop}) : 0;
  if (share < kLeastShare) return;
  const Location hot = e.line_of({InstructionKind::ScalarLoop});
  const Remark* remark = remark_on(hot, e.result.profile->remarks);
  leads.push_back(
      {Bottleneck::NotVectorised, share * (1 - 1 / kUsualLanes), hot,
       fmt::format(
           "It spends {} of its time in loops that compute one element at a time{}. Let the inner loop run over "
           "neighbouring elements with no call or exit in it, and allow a sum to be reordered with `#pragma omp simd "
           "reduction(+ : sum)`.",
           percent_text(share),
           remark != nullptr
               ? fmt::format("; of the loop at line {}, the compiler says: {}", remark->where.line, remark->text)
               : "")});
}

void one_thread(const Evidence& e, Leads& leads) {
  // Waking other threads takes some microseconds.
  constexpr double kLeastUs = 50, kMostBusy = 1.25;
  const double busy = e.resources.cores_busy.value_or(INFINITY);
  const auto cores = static_cast<double>(e.device.units);
  if (cores < 2 || busy > kMostBusy || e.time_us < kLeastUs) return;
  leads.push_back(
      {Bottleneck::OneThread, 1 - 1 / cores, e.line_of({}),
       fmt::format(
           "It keeps {:.1f} of {} cores busy. Share its outer loop among them, as with `#pragma omp parallel for`.",
           busy, cores),
       cores});
}

}  // namespace

void look_at_processor(const Evidence& evidence, Leads& leads) {
  not_vectorised(without_remainders(evidence), leads);
  one_thread(evidence, leads);
}

}  // namespace kgauge
