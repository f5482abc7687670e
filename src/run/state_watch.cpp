#include "run/state_watch.h"

namespace kgauge {

void StateWatch::add(const Case& c, const std::vector<Artifact>& artifacts) {
  // A callable's process is its host's, and never serves another case.
  if (c.implementation.callable) return;
  kernel_on_host_ |= runs_on_host(c.implementation);
  reference_on_host_ |= c.problem->reference.kind == Reference::Kind::Function;
  for (const Artifact& artifact : artifacts) {
    // By the names that it imports.
    starts_threads_ |= has_text(artifact.binary, "pthread_create") || has_text(artifact.binary, "_M_start_thread");
    if (change_.empty() && !artifact.libraries.empty())
      change_ = "links " + Path(artifact.libraries[0]).filename().string() + ", whose state is one for the process";
  }
}

void StateWatch::enter(Phase phase) {
  const bool of_reference = phase == Phase::LoadReference || phase == Phase::Reference;
  const bool watched = of_reference ? reference_on_host_ : kernel_on_host_ && phase != Phase::Build;
  if (!watched) compare();
  if (!watched || before_) return;
  settings_ = device_.settings();
  before_.emplace();
}

void StateWatch::compare() {
  if (!before_) return;
  std::string changed = before_->change_to(ProcessState(), starts_threads_);
  if (changed.empty() && device_.settings() != settings_) changed = "the device's settings";
  if (change_.empty() && !changed.empty()) change_ = "changes " + changed;
  before_.reset();
}

std::string StateWatch::finish() {
  compare();
  return change_;
}

}  // namespace kgauge
