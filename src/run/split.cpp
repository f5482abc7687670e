#include "run/split.h"

#include <charconv>

#include "base/cache.h"

namespace kgauge {
namespace {

// Groups that hold a timed case are assigned first, so that they are spread evenly whatever the [check] shapes come to.
struct Groups {
  const GroupKey* group_key = nullptr;
  GroupSizes timed, checked;
};

Groups groups_of(const std::vector<const Case*>& cases, const std::vector<GroupKey>& keys, size_t parts) {
  Groups groups;
  for (const GroupKey& group_key : keys) {
    // A case counts once, however many devices this host has for it.
    std::map<std::string, std::set<std::string>> ids;
    std::set<std::string> timed;
    for (const Case* c : cases) {
      ids[group_key(*c)].insert(c->id);
      if (c->timed) timed.insert(group_key(*c));
    }
    groups = {&group_key};
    for (const auto& [key, its] : ids) (timed.contains(key) ? groups.timed : groups.checked)[key] = std::ssize(its);
    if (groups.timed.size() >= parts) break;
  }
  return groups;
}

void keep_shard(const std::vector<Job*>& jobs, const std::vector<GroupKey>& keys, Sharder& sharder) {
  std::vector<const Case*> cases;
  for (const Job* job : jobs) {
    std::set<std::string> facts;
    for (size_t i = 0; i < job->cases().size(); ++i) {
      const Case& c = *cases.emplace_back(&job->cases()[i]);
      facts.insert(digest({c.id, split(c.device, ':')[0], job->assignments()[i].spec_digest}));
    }
    sharder.agree_on(digest({facts.begin(), facts.end()}));
  }
  const Groups groups = groups_of(cases, keys, sharder.shard().count);
  std::set<std::string> own = sharder.take(groups.timed);
  own.merge(sharder.take(groups.checked));
  for (Job* job : jobs)
    job->keep([&](const Case& c, const CaseAssignment&) { return own.contains((*groups.group_key)(c)); });
}

void spread_pools(const std::vector<Job*>& jobs, const std::vector<GroupKey>& keys) {
  struct Members {
    Strings devices;
    std::vector<const Case*> cases;
  };
  const auto members_of = [&](const std::string& pool) {
    Members members;
    for (const Job* job : jobs) {
      for (size_t i = 0; i < job->cases().size(); ++i) {
        if (job->assignments()[i].pool != pool) continue;
        add_unique(members.devices, job->cases()[i].device);
        members.cases.push_back(&job->cases()[i]);
      }
    }
    return members;
  };
  for (const Backend& backend : backends()) {
    const std::string pool = pool_name(backend);
    const Members members = members_of(pool);
    if (members.cases.empty()) continue;
    const Groups groups = groups_of(members.cases, keys, members.devices.size());
    Partitioner partitioner(static_cast<int>(members.devices.size()));
    std::map<std::string, int> parts = partitioner.assign(groups.timed);
    parts.merge(partitioner.assign(groups.checked));
    for (Job* job : jobs) {
      job->keep([&](const Case& c, const CaseAssignment& assignment) {
        return assignment.pool != pool || members.devices[parts.at((*groups.group_key)(c))] == c.device;
      });
    }
  }
}

}  // namespace

Shard parse_shard(const std::string& text) {
  const auto whole = [](std::string_view part) {
    int value = -1;
    const auto [stop, error] = std::from_chars(part.data(), part.data() + part.size(), value);
    return stop == part.data() + part.size() && error == std::errc{} ? value : -1;
  };
  const Strings parts = split(text, '/');
  Shard shard{whole(trim(parts[0])), parts.size() == 2 ? whole(trim(parts[1])) : -1};
  if (shard.index < 0 || shard.count < 1 || shard.count > kMostShards)
    fail({"--shard"}, "'{}' will not do; give I/N, as in 2/3, with N at most {}", text, kMostShards);
  if (shard.index < 1 || shard.index > shard.count)
    fail({"--shard"}, "there is no shard {0}; they count from 1, so give one from 1/{1} to {1}/{1}", text, shard.count);
  return shard;
}

Partitioner::Partitioner(int parts) {
  for (int part = 0; part < parts; ++part) loads_.emplace(0, part);
}

std::map<std::string, int> Partitioner::assign(const GroupSizes& groups) {
  std::map<std::string, int> parts;
  for (const auto& [key, cases] : groups) {
    const auto [load, part] = loads_.extract(loads_.begin()).value();
    loads_.emplace(load + cases, part);
    parts.emplace(key, part);
  }
  return parts;
}

std::set<std::string> Sharder::take(const GroupSizes& groups) {
  std::set<std::string> own;
  for (const auto& [key, part] : partitioner_.assign(groups)) {
    agree_on(key);
    if (part + 1 == shard_.index) own.insert(key);
  }
  return own;
}

void Sharder::agree_on(const std::string& fact) { shard_.suite = digest({shard_.suite, fact}); }

void split_jobs(const std::vector<Job*>& jobs, const std::vector<GroupKey>& keys, Sharder* sharder) {
  if (sharder != nullptr) keep_shard(jobs, keys, *sharder);
  spread_pools(jobs, keys);
}

void split_run(Job& job, Sharder* sharder) {
  const GroupKey by_point = [](const Case& c) { return c.benchmark + "\n" + format_scope(c.axes); };
  split_jobs({&job}, {by_point, std::mem_fn(&Case::id)}, sharder);
}

}  // namespace kgauge
