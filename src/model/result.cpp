#include "model/result.h"

#include <cmath>
#include <limits>
#include <set>

namespace kgauge {

// JSON has no infinity, which is the error of a NaN. The largest number keeps comparisons right.
void fields(Archive& archive, ErrorSize& error) {
  auto& [max_abs, of_bound] = error;
  for (const auto& [key, size] : {std::pair{"max_abs", &max_abs}, {"of_bound", &of_bound}}) {
    archive.derived(key, std::fmin(*size, std::numeric_limits<double>::max()));
    if (archive.reading()) archive.amount(key, *size);
  }
}

void fields(Archive& archive, WrongMap& map) {
  auto& [tensor, shape, cell_rows, cell_columns, cells] = map;
  std::array<uint64_t, 2> cell{static_cast<uint64_t>(cell_rows), static_cast<uint64_t>(cell_columns)};
  archive.all("tensor, shape, cell, cells", tensor, shape, cell, cells);
  if (archive.reading()) std::tie(cell_rows, cell_columns) = std::pair{cell[0], cell[1]};
}

namespace {

// A timing's keys are spread over its case's.
void timing_fields(Archive& archive, Timing& timing) {
  auto& [samples_us, median_us, mean_us, min_us, p10_us, ci_us, busy_us, stable, timer, cache, method, copies, batch,
         warmup, sustained_s, sampling_ms, clocks, round_trip_us, paired_us, host_us, second_opinion, kernels] = timing;
  Archive time = archive.at("time_us");
  time.amount("median", median_us);
  if (!time.has("median")) fail({}, "`time_us` has no `median`");
  if (archive.reading()) ci_us = {busy_us = median_us, median_us};
  time.amount("mean", mean_us);
  time.amount("min", min_us);
  time.amount("p10", p10_us);
  time("ci", ci_us);
  archive("samples_us", samples_us);
  archive.derived("span_us", median_us);
  archive.all("busy_us, with_copies_us", busy_us, round_trip_us);
  archive.unless_default("paired_us", paired_us);
  archive.all("host_us, second_opinion, kernels", host_us, second_opinion, kernels);
  archive.derived("host_bound", is_host_bound(timing));
  if (archive.reading()) stable = true;
  archive.negated("unstable", stable);
  archive.at("method").all("timer, cache, cold_by, copies, batch, warmup, sustained_s, sampling_ms", timer, cache,
                           method, copies, batch, warmup, sustained_s, sampling_ms);
  archive("clocks", clocks);
}

// A file's `reason` ends with the command.
void reason_fields(Archive& archive, Result& result) {
  archive.derived("reason", result.full_reason());
  if (!archive.reading()) return;
  archive("reason", result.reason);
  const size_t at = result.reason.rfind(kRepeatWith);
  if (at == std::string::npos) return;
  result.repeat = result.reason.substr(at + std::string_view(kRepeatWith).size());
  result.reason.resize(at);
}

// "normal(0,1)" and "normal" are one fill.
std::string plain_spelling(const Fill& fill) {
  switch (fill.kind) {
    case Fill::Kind::Normal: return fmt::format("normal({}, {})", fill.a, fill.b);
    case Fill::Kind::Uniform: return fmt::format("uniform({}, {})", fill.a, fill.b);
    case Fill::Kind::Integers: return fmt::format("integers({}, {})", fill.a, fill.b);
    case Fill::Kind::Constant: return fmt::format("constant({})", fill.a);
    case Fill::Kind::File: return "a file";
    default: return fill.text;
  }
}

}  // namespace

void fields(Archive& archive, Result& result) {
  auto& [status, reason, cause, repeat, notes, checks, error, sensitivity, timing, launches, flops, bytes, at_most,
         precision, tolerance, fill, seed, verify_ms, tensors, reference_digest, checksum, code_digest, shared_state,
         offload, roofline, wrong_map, metrics, resources, findings, profile, pool, device_name, fingerprint] =
      static_cast<Outcome&>(result);
  fields(archive, static_cast<CaseName&>(result));
  if (!archive.has("id")) fail({}, "a case has no `id`");
  archive.all("status, cause", status, cause);
  if (!archive.has("status")) fail({}, "it has no `status`, as in what `kgauge list` writes");
  reason_fields(archive, result);
  archive("notes", notes);
  if (archive.reading() && archive.has("time_us")) timing.emplace();
  archive.derived("time_us", std::optional<double>());
  archive.derived("samples_us", Shape());
  if (timing) timing_fields(archive, *timing);
  archive.count("flops", flops);
  archive.count("bytes", bytes);
  archive.unless_default("at_most", at_most);
  archive.all("launches, error, roofline, precision, accumulate, tolerance, fill, seed, checks", launches, error,
              roofline, precision.arithmetic, precision.accumulate, tolerance, fill, seed, checks);
  archive("sensitivity", sensitivity);
  archive.unless_default("rounding", precision.rounding);
  archive.unless_default("as_written", precision.as_written);
  archive.unless_default("fast_math", precision.fast_math);
  archive.unless_default("flushes_f16", precision.flushes_f16);
  archive.unless_default("scalars", precision.scalars);
  archive.null_if_default("reference_digest", reference_digest);
  archive.all("verify_ms, device_name, metrics, tensors", verify_ms, device_name, metrics, tensors);
  archive("resources", resources);
  if (archive.reading() || findings) archive("findings", findings);
  if (archive.reading() || profile) archive("profile", profile);
  archive.hexadecimal("checksum", checksum);
  archive.unless_default("code_digest", code_digest);
  archive.unless_default("shared_state", shared_state);
  archive.unless_default("pool", pool);
  archive.unless_default("offload", offload);
  if (archive.reading() || wrong_map) archive("wrong_map", wrong_map);
  archive.unless_default("fingerprint", fingerprint);
}

double deviation_us(const Timing& timing) {
  double squares = 0;
  for (const double time_us : timing.samples_us) squares += std::pow(time_us - timing.mean_us, 2);
  return std::sqrt(squares / static_cast<double>(timing.samples_us.size()));
}

bool is_host_bound(const Timing& timing) {
  // The device itself leaves a gap between two calls, and the host's time is a single reading.
  constexpr double kGapUs = 2, kMargin = 1.2;
  return timing.host_us && *timing.host_us > kMargin * timing.median_us + kGapUs;
}

std::string upper_limit_note(const UpperLimits& at_most) {
  if (at_most == UpperLimits{}) return "";
  const bool both = at_most.flops && at_most.bytes;
  return fmt::format("its {} are an upper limit, because the work depends on the data; set {} under [reference]",
                     both            ? "FLOPs and bytes"
                     : at_most.flops ? "FLOPs"
                                     : "bytes",
                     both            ? "`flops` and `bytes`"
                     : at_most.flops ? "`flops`"
                                     : "`bytes`");
}

Status status_of(Cause cause) {
  if (cause < Cause::DoesNotFit) return Status::Skipped;
  if (cause >= Cause::NoReference && cause < Cause::Mismatch) return Status::Unverified;
  if (cause >= Cause::Mismatch && cause <= Cause::Replay) return Status::Wrong;
  return cause >= Cause::Fault && cause <= Cause::Killed ? Status::Crashed : Status::Error;
}

bool may_damage_process(Cause cause) {
  return status_of(cause) == Status::Crashed || cause == Cause::OutOfBounds || cause == Cause::OutOfMemory ||
         cause == Cause::Driver || cause == Cause::Launch || cause == Cause::Tampering;
}

void Result::set_failure(const Failure& failure) {
  status = status_of(failure.cause);
  cause = failure.cause;
  reason = failure.reason;
  if (status == Status::Unverified) return;
  timing.reset();
  profile.reset();
}

void Result::add_metric(const std::string& name, double value, const std::string& unit) {
  for (Metric& metric : metrics) {
    if (metric.name != name) continue;
    metric.value += value;
    return;
  }
  metrics.push_back({name, value, unit});
}

Result result_for(const Case& c, const std::optional<Failure>& failure) {
  Result result{
      c, {.precision = c.implementation.precision, .tolerance = c.implementation.tolerance, .offload = c.offload}};
  if (failure) result.set_failure(*failure);
  if (!c.problem) return result;
  result.notes = c.problem->notes;
  result.flops = c.problem->flops;
  result.bytes = c.problem->bytes;
  result.at_most = c.problem->at_most;
  if (result.at_most != UpperLimits{}) result.notes.push_back(upper_limit_note(result.at_most));
  result.fill = describe_fills(*c.problem, 0);
  for (const Tensor& tensor : c.refusal ? std::vector<Tensor>{} : c.problem->tensors) {
    TensorFacts& facts = result.tensors.emplace_back(
        TensorFacts{tensor.name, dtype_name(tensor.dtype) + format_shape(tensor.shape), tensor.input, tensor.output});
    for (size_t i = 0; tensor.input && i < tensor.fills.size(); ++i)
      facts.fills.push_back(plain_spelling(tensor.fills[i]));
  }
  return result;
}

void settle_unfit_variants(std::vector<Result>& results) {
  const auto point_of = [](const Result& r) { return Strings{r.benchmark, r.kernel, r.place(), format_scope(r.axes)}; };
  if (std::none_of(results.begin(), results.end(), [](const Result& r) { return r.cause == Cause::DoesNotFit; }))
    return;
  std::set<Strings> ran;
  for (const Result& result : results) {
    if (result.status != Status::Skipped && result.status != Status::Error) ran.insert(point_of(result));
  }
  for (Result& result : results) {
    if (result.cause == Cause::DoesNotFit)
      result.status = ran.contains(point_of(result)) ? Status::Skipped : Status::Error;
  }
}

}  // namespace kgauge
