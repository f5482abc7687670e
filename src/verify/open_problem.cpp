#include "verify/open_problem.h"

#include <algorithm>
#include <fstream>

#include "base/cache.h"
#include "base/clock.h"

namespace kgauge {
namespace {

// The ring of copies takes another quarter, and the trial in hand needs the rest.
constexpr double kRetainedShareOfMemory = 0.125;
// Of the space that is free where the folder lies, which may be memory too.
constexpr double kSavedShareOfDisk = 0.1;
constexpr int64_t kSavedPieceBytes = int64_t{1} << 20;

int64_t expected_bytes(const std::vector<Expected>& expected) {
  int64_t bytes = 0;
  for (const Expected& each : expected) bytes += each.values.size_bytes;
  return bytes;
}

template <typename Move>
void in_pieces(const Span& span, const Move& move) {
  std::vector<char> piece(std::min(span.size_bytes, kSavedPieceBytes));
  for (int64_t at = 0; at < span.size_bytes; at += kSavedPieceBytes)
    move(span.part(at, std::min(kSavedPieceBytes, span.size_bytes - at)), piece.data());
}

}  // namespace

OpenProblem::OpenProblem(std::shared_ptr<const Problem> problem, Device& device)
    : problem_(std::move(problem)), context_(device) {}

bool OpenProblem::has_room_for(int64_t size_bytes) {
  const double room = kRetainedShareOfMemory * static_cast<double>(context_.device().info().memory_bytes);
  const bool fits = retention_.in_memory && static_cast<double>(retained_bytes_ + size_bytes) <= room;
  retained_bytes_ += fits ? size_bytes : 0;
  return fits;
}

std::vector<Block> OpenProblem::inputs(const Trial& trial) {
  if (const auto found = inputs_.find(trial.key); found != inputs_.end()) return found->second;
  std::vector<Block> made = make_inputs(problem_->tensors, problem_->host.get(), context_, trial);
  fill_saved_inputs(*problem_, context_, made);
  int64_t bytes = 0;
  for (const Block& block : made) bytes += block.size_bytes;
  // Added fills are many, and soon made again. Given arrays have only to be copied.
  if (!trial.key.empty() && !trial.is_added() && !has_given_floats(*problem_) && has_room_for(bytes))
    inputs_[trial.key] = made;
  return made;
}

std::vector<Expected> OpenProblem::expected(const Trial& trial, const std::vector<Block>& inputs,
                                            const Precision& precision, const OnPhase& on_phase, Result& result) {
  if (problem_->reference.kind == Reference::Kind::None) return std::vector<Expected>(problem_->tensors.size());
  const std::string key = digest({trial.key, packed(precision)});
  if (const auto found = expected_.find(key); found != expected_.end()) return found->second;

  on_phase(Phase::Reference);
  const Path file = Path(retention_.folder) / key;
  const bool shared = !trial.key.empty() && !retention_.folder.empty();
  std::optional<std::vector<Expected>> expected = shared ? load(file) : std::nullopt;
  if (!expected) {
    const double start_s = now_s();
    expected = evaluate_reference(job_for(trial, inputs, precision, on_phase));
    result.add_metric("reference_evaluations", 1, "");
    result.add_metric("reference_time", (now_s() - start_s) * 1000, "ms");
    if (shared && retention_.saves && !(problem_->host && problem_->host->follows_variant())) save(*expected, file);
  }
  if (!trial.key.empty() && has_room_for(expected_bytes(*expected))) expected_[key] = *expected;
  on_phase(Phase::Verify);
  return std::move(*expected);
}

ReferenceJob OpenProblem::job_for(const Trial& trial, const std::vector<Block>& inputs, const Precision& precision,
                                  const OnPhase& on_phase) const {
  const bool sparse = std::any_of(trial.departures.begin(), trial.departures.end(),
                                  [](const auto& entry) { return entry.second.comb.dims != 0; });
  return {*problem_, context_, inputs,           precision, is_correlated(*problem_, trial),
          0,         on_phase, trial.is_added(), sparse};
}

bool OpenProblem::fact(const std::string& key, const std::function<bool()>& find_out) {
  if (const auto found = facts_.find(key); found != facts_.end()) return found->second;
  const Path file = retention_.folder.empty() ? Path() : Path(retention_.folder) / digest({"fact", key});
  bool holds = false;
  if (!(std::ifstream(file) >> holds)) {
    holds = find_out();
    if (retention_.saves) std::ofstream(file) << holds;
  }
  return facts_[key] = holds;
}

// For each output, a byte that says whether its integers are exact, and then its values.
void OpenProblem::save(const std::vector<Expected>& expected, const Path& file) const {
  std::error_code error;
  std::filesystem::create_directories(file.parent_path(), error);
  const auto free_bytes = static_cast<double>(std::filesystem::space(file.parent_path(), error).available);
  if (error || static_cast<double>(expected_bytes(expected)) > kSavedShareOfDisk * free_bytes) return;
  std::ofstream out(file, std::ios::binary);
  for (const Expected& each : expected) {
    if (each.values.buffer != nullptr) out.put(each.exact_integers ? 1 : 0);
    in_pieces(each.values, [&](const Span& part, char* bytes) {
      context_.device().read(part, bytes);
      out.write(bytes, part.size_bytes);
    });
  }
}

// Nothing if the file is absent or was cut short.
std::optional<std::vector<Expected>> OpenProblem::load(const Path& file) const {
  std::ifstream in(file, std::ios::binary);
  std::vector<Expected> expected(problem_->tensors.size());
  for (size_t i = 0; in && i < expected.size(); ++i) {
    const Tensor& tensor = problem_->tensors[i];
    if (!tensor.output) continue;
    expected[i] = {context_.allocate(element_count(tensor.shape) * int64_t{sizeof(kg::Bounded)}), in.get() == 1};
    in_pieces(expected[i].values, [&](const Span& part, char* bytes) {
      if (in.read(bytes, part.size_bytes)) context_.device().write(part, bytes);
    });
  }
  return in ? std::optional(expected) : std::nullopt;
}

}  // namespace kgauge
