#include "run/executor.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>
#include <random>

#include "base/clock.h"
#include "explain/profiler.h"
#include "measure/idle_threads.h"
#include "measure/round_trip.h"
#include "model/condition.h"
#include "run/state_watch.h"
#include "verify/verifier.h"

namespace kgauge {
namespace {

// One case on its way.
struct Candidate {
  const Case& c;
  Device& device;
  Result& result;
  const Verified* verified;
  std::shared_ptr<OpenProblem> problem;
  std::vector<size_t> places;  // of its tensors, in its buffers' footprint
  std::optional<Kernel> kernel;
  std::optional<Verifier> verifier;
  std::optional<Timing> timing;
  std::string doubt;  // about that
  bool failed = false;

  void set_failure(const Failure& failure) {
    result.set_failure(failure);
    failed = true;
  }

  // Does nothing once it has failed.
  void attempt(const std::function<void()>& work) {
    if (failed) return;
    std::optional<Failure> failure = failure_of(c, [&] {
      const std::shared_ptr<void> use = device.borrow();
      work();
    });
    if (failure && failure->cause == Cause::Fault && kernel) failure->reason += kernel->fault_hint();
    if (failure) set_failure(*failure);
  }

  void apply_condition(const std::vector<Resources>& resources) {
    if (const std::optional<Failure> refusal = check_condition(*c.implementation.condition, resources))
      set_failure(*refusal);
  }

  void check(const std::function<void()>& work) {
    const double start_s = now_s();
    attempt(work);
    result.verify_ms += (now_s() - start_s) * 1000;
  }
};

bool can_share(const Tensor& a, const Tensor& b) {
  const bool same_start = a.fills.empty() == b.fills.empty() && (a.fills.empty() || a.fills[0].text == b.fills[0].text);
  // Two files may have one name.
  const bool same_data = a.name == b.name || a.fills.empty() || a.fills[0].kind != Fill::Kind::File;
  return a.dtype == b.dtype && a.shape == b.shape && a.input == b.input && a.output == b.output && same_start &&
         same_data && (a.layout == b.layout || a.fills.empty());
}

// The candidates that run on one set of buffers. One buffer's address alone can move a time by 4%.
struct BufferSet {
  std::vector<Candidate*> members;
  Footprint footprint;
  std::optional<Copies> staged;
  std::optional<Measurement> measurement;
  Lingering lingering;

  void add(Candidate& candidate) {
    members.push_back(&candidate);
    std::vector<Tensor>& all = footprint.tensors;
    for (const Tensor& tensor : tensors_of(candidate.c)) {
      size_t place = 0;
      while (place < all.size() && (contains(candidate.places, place) || !can_share(tensor, all[place]))) ++place;
      if (place == all.size()) all.push_back(tensor);
      candidate.places.push_back(place);
    }
    footprint.rotates &= candidate.c.implementation.rotate;
  }

  Lingering wait_for_threads() const {
    return members[0]->device.info().is_gpu ? Lingering{} : wait_for_idle_threads();
  }

  [[nodiscard]] bool sound() const {
    return std::none_of(members.begin(), members.end(), std::mem_fn(&Candidate::failed));
  }

  // While they run together, a failure cannot be laid to one of them. Returns whether they are still sound.
  bool attempt(const std::function<void()>& work) {
    if (!sound()) return false;
    members[0]->attempt(work);
    for (Candidate* other : members) {
      if (members[0]->failed && !other->failed)
        other->set_failure({*members[0]->result.cause, members[0]->result.reason});
    }
    return sound();
  }
};

class TaskRun {
 public:
  TaskRun(const Task& task, const std::vector<Device*>& devices, const OnPhase& on_phase)
      : task_(task), options_(task.options), watch_(*devices.at(0)), report_phase_(on_phase) {
    for (const Case& c : task.cases) {
      results_.push_back(result_for(c));
      results_.back().seed = options_.verify.seed;
    }
    std::vector<size_t> order(task.cases.size());
    std::iota(order.begin(), order.end(), 0);
    // Where code and buffers land depends on the order of loading, so that is left to chance too.
    if (paired()) std::shuffle(order.begin(), order.end(), std::mt19937_64(~task.order_seed));
    for (const size_t i : order) {
      candidates_.push_back({task.cases[i], *devices.at(i), results_[i], paired() ? &task.verified.at(i) : nullptr});
      (paired() && !sets_.empty() ? sets_.back() : sets_.emplace_back()).add(candidates_.back());
    }
  }

  std::vector<Result> run(const std::function<std::shared_ptr<OpenProblem>(const Candidate&)>& open) {
    for (BufferSet& set : sets_) {
      for (Candidate* candidate : set.members) {
        candidate->attempt([&] { load(*candidate); });
        candidate->check([&] { check_first(*candidate, set, open(*candidate)); });
        if (candidate->c.implementation.condition && !paired() && options_.verify.tool.empty())
          candidate->attempt([&] { candidate->apply_condition(candidate->result.resources); });
      }
    }
    if (task_.screening) candidates_.front().attempt([&] { drop_if_behind(candidates_.front()); });
    if (options_.timed && !options_.verify.sanitize && candidates_.front().c.timed) time();
    on_phase_(Phase::Verify);
    for (Candidate& candidate : candidates_) candidate.check([&] { check_last(candidate); });
    const std::string shared_state = watch_.finish();
    for (Result& result : results_) result.shared_state = shared_state;
    return results_;
  }

 private:
  [[nodiscard]] bool paired() const { return !task_.verified.empty(); }

  void load(Candidate& candidate) {
    const Case& c = candidate.c;
    on_phase_(Phase::Build);
    const std::vector<Artifact> artifacts = compile_all(c.implementation, candidate.device);
    for (const Artifact& artifact : artifacts) candidate.result.add_metric("build_time", artifact.build_ms, "ms");
    if (!artifacts.empty()) candidate.result.code_digest = code_digest(c, artifacts);
    if (task_.screening && contains(task_.screening->known_code, candidate.result.code_digest))
      return candidate.set_failure({Cause::QuickCheck, "its code is identical to another variant's"});
    if (candidate.verified != nullptr && candidate.verified->code_digest != candidate.result.code_digest)
      fail(c.implementation.where(), "the source changed while it was being compared; run again");
    watch_.add(c, artifacts);
    candidate.device.finish();  // the driver's own start is not the code's time
    on_phase_(Phase::Load);
    candidate.kernel.emplace(c, candidate.device, artifacts);
    append(candidate.result.notes, candidate.kernel->notes());
    candidate.device.finish();
    on_phase_(Phase::Build);
    // What host code launches, and what constants make of a kernel, shows only in its first check.
    if (c.implementation.condition && !c.implementation.has_host_code() && c.implementation.constants.empty())
      candidate.apply_condition(candidate.result.resources = candidate.kernel->resources());
  }

  // A launcher may keep the pointers of its first call, so even a verified one meets the staged buffers first.
  void check_first(Candidate& candidate, BufferSet& set, std::shared_ptr<OpenProblem> problem) {
    check_room(candidate.c, candidate.device);
    if (!set.staged) set.staged.emplace(candidate.device, set.footprint.tensors, 1, !options_.verify.sanitize);
    candidate.problem = std::move(problem);
    Verifier& verifier =
        candidate.verifier.emplace(*candidate.problem, candidate.c, candidate.device, *candidate.kernel,
                                   set.staged->select(candidate.places), options_.verify, candidate.result, on_phase_);
    on_phase_(Phase::Verify);
    if (!options_.verify.tool.empty()) return verifier.launch_only();
    paired() ? verifier.check_again(candidate.verified->checksum)
             : verifier.check_first_fill(behind_us(candidate.device));
  }

  // The time past which a search drops a variant. A single launch may hold the timer's own cost, which the margin
  // covers. A GPU's long launches are steady, but a trace adds up to 50 µs to one that fills it.
  [[nodiscard]] double behind_us(const Device& device) const {
    constexpr double kBehind = 2, kMarginUs = 20, kBehindOnGpu = 1.25, kMarginOnGpuUs = 60;
    if (!task_.screening || !task_.screening->best_us) return INFINITY;
    const double best_us = *task_.screening->best_us;
    return std::min(kBehind * best_us + kMarginUs,
                    device.info().is_gpu ? kBehindOnGpu * best_us + kMarginOnGpuUs : INFINITY);
  }

  void drop_if_behind(Candidate& candidate) const {
    const double time_us = candidate.verifier->fastest_launch_us();
    if (!std::isfinite(time_us) || time_us <= behind_us(candidate.device)) return;
    candidate.set_failure({Cause::QuickCheck, "it passed the quick check, and was too far behind to be timed further"});
    candidate.result.timing = {.samples_us = {time_us},
                               .median_us = time_us,
                               .mean_us = time_us,
                               .min_us = time_us,
                               .p10_us = time_us,
                               .ci_us = {time_us, time_us},
                               .busy_us = time_us,
                               .timer = candidate.verifier->timer_name(),
                               .cache = "warm",
                               .method = "none"};
  }

  void check_last(Candidate& candidate) {
    if (!options_.verify.tool.empty()) {
      candidate.result.status = Status::Ok;
    } else if (task_.screening) {
      candidate.result.set_failure({Cause::QuickCheck, "it passed the quick check, and was no finalist"});
    } else if (paired()) {
      candidate.verifier->check_again(candidate.verified->checksum);
      candidate.result.status = Status::Ok;
    } else {
      candidate.verifier->check_other_values();
      candidate.verifier->conclude();
      if (!candidate.doubt.empty() && candidate.result.status == Status::Ok)
        candidate.result.set_failure({Cause::TimersDisagree, candidate.doubt});
    }
    candidate.result.timing = std::move(candidate.timing);  // only now, so that no failure carries a speed
  }

  void time() {
    on_phase_(Phase::Time);
    for (BufferSet& set : sets_) set.attempt([&] { prepare(set); });
    // A failure leaves the others' samples out of step.
    while (!sample()) {
    }
    for (BufferSet& set : sets_) set.measurement.reset();
    for (Candidate& candidate : candidates_) {
      if (candidate.c.offload == Offload::Device && !paired() && !task_.screening)
        candidate.attempt([&] { time_with_copies(candidate); });
    }
  }

  void prepare(BufferSet& set) {
    Measurement::Setup setup{set.members[0]->device, set.footprint};
    setup.beside_others = sets_.size() > 1;
    for (Candidate* member : set.members) {
      setup.kernels.push_back({&*member->kernel, member->places});
      if (paired()) setup.earlier.push_back(member->verified->timing);
      const Result& result = member->result;
      setup.footprint.traffic_bytes =
          std::max(setup.footprint.traffic_bytes, paired() ? member->verified->bytes : result.bytes);
      setup.footprint.traffic_at_most |= (paired() ? member->verified->at_most : result.at_most).bytes;
    }
    setup.redraw = [&](const Tensor& tensor, const Span& span) {
      const Candidate& first = *set.members[0];
      // Other lengths or indices would be other work.
      const bool sets_work = kg::is_integer(tensor.dtype) && first.c.problem->at_most != UpperLimits{};
      return !sets_work && redraw(tensor, options_.verify.seed, first.problem->context(), span);
    };
    setup.stage = [&]() -> Copies& {
      if (!paired()) return set.members[0]->verifier->stage_for_timing();
      for (Candidate* member : set.members) member->verifier->stage_for_timing();
      set.staged->poison_guards(std::vector<uint8_t>(set.footprint.tensors.size()));
      return *set.staged;
    };
    set.measurement.emplace(setup, options_.measure);
  }

  // A kernel, by its set and its place there.
  using Seat = std::pair<BufferSet*, size_t>;
  struct Dropped {};

  static std::vector<Sample> take(BufferSet& set, const std::vector<size_t>& order) {
    std::vector<Sample> samples;
    if (!set.attempt([&] { samples = set.measurement->take(order); })) throw Dropped{};
    return samples;
  }

  static SampleSource source_of(const Seat& seat) {
    SampleSource source = seat.first->measurement->source(seat.second);
    source.take = [seat](int64_t count) { return take(*seat.first, std::vector<size_t>(count, seat.second)); };
    return source;
  }

  std::vector<Sampled> sample_in_turn(const std::vector<Seat>& seats) {
    TurnSource source{.now_s = now_s};
    std::vector<int64_t> warmups;
    for (const Seat& seat : seats) {
      const SampleSource own = source_of(seat);
      if (paired()) source.pass_samples = own.pass_samples;
      if (!paired()) seat.first->wait_for_threads();
      warmups.push_back(paired() ? 0 : warm_up(own, options_.measure));
      if (!paired()) seat.first->lingering = seat.first->wait_for_threads();
      source.paces.push_back({own.estimate_us, own.resolution_us, own.pool, !paired(), seat.first->lingering.for_s});
    }
    const BufferSet* last = nullptr;
    source.take = [&](const std::vector<size_t>& order) {
      std::vector<Sample> samples;
      for (size_t at = 0; at < order.size();) {
        BufferSet* set = seats[order[at]].first;
        std::vector<size_t> within;
        while (at < order.size() && seats[order[at]].first == set) within.push_back(seats[order[at++]].second);
        if (last != nullptr && last != set && last->lingering.for_s > 0 && last->lingering.ended)
          last->wait_for_threads();
        last = set;
        append(samples, take(*set, within));
      }
      return samples;
    };
    std::vector<Sampled> all = take_turns(source, options_.measure, task_.ratio_interval, task_.order_seed);
    for (size_t i = 0; i < all.size(); ++i) all[i].warmup = warmups[i];
    return all;
  }

  // Returns false if one failed.
  bool sample() {
    std::vector<Seat> seats;
    for (BufferSet& set : sets_) {
      for (size_t i = 0; set.sound() && i < set.members.size(); ++i) seats.emplace_back(&set, i);
    }
    std::vector<Sampled> sampled;
    try {
      // A sustained run is one without a pause.
      if (!seats.empty() && (paired() || (seats.size() > 1 && options_.measure.sustained_s == 0)))
        sampled = sample_in_turn(seats);
      while (sampled.size() < seats.size())
        sampled.push_back(run_sampler(source_of(seats[sampled.size()]), options_.measure));
    } catch (const Dropped&) {
      return false;
    }
    for (size_t i = 0; i < seats.size(); ++i) {
      Measurement& measurement = *seats[i].first->measurement;
      Candidate& candidate = *seats[i].first->members[seats[i].second];
      candidate.attempt([&] { conclude_timing(candidate, measurement, seats[i].second, std::move(sampled[i])); });
      if (options_.explain) candidate.attempt([&] { profile(candidate, measurement, seats[i].second); });
      if (!seats[i].first->lingering.ended)
        candidate.result.notes.emplace_back(
            "threads of this process never stopped running, so each side took cores from the others; time them apart");
      // On shared buffers, any of them may have written what is there.
      if (!paired()) candidate.check([&] { check_timed(candidate, measurement); });
    }
    return true;
  }

  static void conclude_timing(Candidate& candidate, Measurement& measurement, size_t kernel, Sampled sampled) {
    Result& result = candidate.result;
    const Timing& timing = candidate.timing.emplace(measurement.finish(kernel, std::move(sampled), result.notes));
    candidate.doubt = measurement.doubt();
    if (measurement.missed_work()) result.launches.reset();
    if (candidate.c.implementation.has_host_code() && is_host_bound(timing)) {
      result.notes.push_back(
          fmt::format("the host would set the pace of real calls: each takes it {:.4g} µs, which this time leaves out",
                      *timing.host_us));
    }
  }

  void profile(Candidate& candidate, Measurement& measurement, size_t kernel) const {
    candidate.result.profile = profile_kernel(candidate.c, candidate.device, *candidate.kernel, measurement, kernel,
                                              candidate.timing->median_us, options_.counters);
  }

  static void check_timed(Candidate& candidate, Measurement& measurement) {
    const Ring& ring = measurement.ring();
    candidate.kernel->gather();
    if (ring.is_varied()) {
      if (ring.written().at(0).first == 0) candidate.verifier->check_timed(ring.copies(), 0, 1);
      measurement.repeat_on_staged_values(0);
      candidate.kernel->gather();
    }
    for (const auto& [first, count] : ring.written()) candidate.verifier->check_timed(ring.copies(), first, count);
  }

  void time_with_copies(Candidate& candidate) const {
    const Copies& staged = candidate.verifier->stage_for_timing();
    candidate.timing->round_trip_us =
        round_trip_us(candidate.device, *candidate.kernel, staged, options_.measure.budget_s / 2);
    candidate.verifier->check_timed(staged, 0, 1);
  }

  const Task& task_;
  const RunOptions& options_;
  StateWatch watch_;
  const OnPhase& report_phase_;
  const OnPhase on_phase_ = [this](Phase phase) {
    watch_.enter(phase);
    report_phase_(phase);
  };
  std::vector<Result> results_;
  std::list<Candidate> candidates_;
  std::list<BufferSet> sets_;
};

}  // namespace

std::vector<Result> Executor::run(const Task& task, const std::vector<Device*>& devices, const OnPhase& on_phase) {
  if (task.cases.empty()) return {};
  // Held throughout, so that tracing does not stop and start between the steps. The last one taken goes first.
  std::shared_ptr<void> uses;
  for (Device* device : devices) {
    // If the device fails here it fails again for the case, which reports that.
    failure_of({}, [&] {
      uses = std::make_shared<std::array<std::shared_ptr<void>, 2>>(std::array{uses, device->borrow()});
    });
  }
  std::shared_ptr<OpenProblem> kept = std::exchange(open_, nullptr);
  if (std::exchange(open_key_, task.problem_key) != task.problem_key) kept.reset();
  return TaskRun(task, devices, on_phase).run([&](const Candidate& candidate) {
    auto problem = kept ? kept : std::make_shared<OpenProblem>(candidate.c.problem, candidate.device);
    problem->retain(task.retention);
    if (task.retention.in_memory) open_ = problem;
    return problem;
  });
}

bool needs_python(const Task& task) {
  return std::any_of(task.cases.begin(), task.cases.end(), [](const Case& c) { return !python_codes_of(c).empty(); });
}

std::optional<Failure> failure_of(const Case& c, const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const WrongAnswer& wrong) {
    return Failure{wrong.cause(), wrong.what()};
  } catch (const KernelFault& fault) {
    return Failure{fault.cause(), fault.what()};
  } catch (const Error& error) {
    return Failure{error.cause(), (error.located() ? "" : c.implementation.where().prefix()) + error.what()};
  } catch (const std::exception& thrown) {
    return Failure{Cause::Exception, fmt::format("an exception was thrown: {}", thrown.what())};
  }
}

Timing time_unchecked(Device& device, std::shared_ptr<Callable> callable, const MeasureOptions& options,
                      Strings& notes) {
  const Case c{{}, {}, std::make_shared<Problem>(), {.callable = std::move(callable)}};
  const std::shared_ptr<void> use = device.borrow();
  Kernel kernel(c, device, {});
  Copies none(device, {}, 1);
  Measurement measurement({device, {.rotates = false}, {{&kernel}}, [&]() -> Copies& { return none; }}, options);
  return measurement.finish(0, run_sampler(measurement.source(0), options), notes);
}

}  // namespace kgauge
