#include "run/split.h"

#include <charconv>

#include "base/cache.h"

namespace kgauge {
namespace {

// Those that hold a timed case are dealt first, so that they are spread evenly whatever the [check] shapes come to.
struct Lots {
  const Grain* grain = nullptr;
  Bundles timed, checked;
};

Lots lots_of(const std::vector<const Case*>& cases, const std::vector<Grain>& grains, size_t hands) {
  Lots lots;
  for (const Grain& grain : grains) {
    // A case counts once, however many devices this host has for it.
    std::map<std::string, std::set<std::string>> ids;
    std::set<std::string> timed;
    for (const Case* c : cases) {
      ids[grain(*c)].insert(c->id);
      if (c->timed) timed.insert(grain(*c));
    }
    lots = {&grain};
    for (const auto& [key, its] : ids) (timed.contains(key) ? lots.timed : lots.checked)[key] = std::ssize(its);
    if (lots.timed.size() >= hands) break;
  }
  return lots;
}

void keep_shard(const std::vector<Job*>& jobs, const std::vector<Grain>& grains, Sharder& sharder) {
  std::vector<const Case*> cases;
  for (const Job* job : jobs) {
    std::set<std::string> facts;
    for (size_t i = 0; i < job->cases().size(); ++i) {
      const Case& c = *cases.emplace_back(&job->cases()[i]);
      facts.insert(digest({c.id, split(c.device, ':')[0], job->posts()[i].spec_digest}));
    }
    sharder.agree_on(digest({facts.begin(), facts.end()}));
  }
  const Lots lots = lots_of(cases, grains, sharder.shard().count);
  std::set<std::string> own = sharder.take(lots.timed);
  own.merge(sharder.take(lots.checked));
  for (Job* job : jobs) job->keep([&](const Case& c, const Post&) { return own.contains((*lots.grain)(c)); });
}

void spread_pools(const std::vector<Job*>& jobs, const std::vector<Grain>& grains) {
  struct Members {
    Strings devices;
    std::vector<const Case*> cases;
  };
  const auto members_of = [&](const std::string& pool) {
    Members members;
    for (const Job* job : jobs) {
      for (size_t i = 0; i < job->cases().size(); ++i) {
        if (job->posts()[i].pool != pool) continue;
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
    const Lots lots = lots_of(members.cases, grains, members.devices.size());
    Dealer dealer(static_cast<int>(members.devices.size()));
    std::map<std::string, int> hands = dealer.deal(lots.timed);
    hands.merge(dealer.deal(lots.checked));
    for (Job* job : jobs) {
      job->keep([&](const Case& c, const Post& post) {
        return post.pool != pool || members.devices[hands.at((*lots.grain)(c))] == c.device;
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

Dealer::Dealer(int hands) {
  for (int hand = 0; hand < hands; ++hand) loads_.emplace(0, hand);
}

std::map<std::string, int> Dealer::deal(const Bundles& bundles) {
  std::map<std::string, int> hands;
  for (const auto& [key, cases] : bundles) {
    const auto [load, hand] = loads_.extract(loads_.begin()).value();
    loads_.emplace(load + cases, hand);
    hands.emplace(key, hand);
  }
  return hands;
}

std::set<std::string> Sharder::take(const Bundles& bundles) {
  std::set<std::string> own;
  for (const auto& [key, hand] : dealer_.deal(bundles)) {
    agree_on(key);
    if (hand + 1 == shard_.index) own.insert(key);
  }
  return own;
}

void Sharder::agree_on(const std::string& fact) { shard_.suite = digest({shard_.suite, fact}); }

void split_jobs(const std::vector<Job*>& jobs, const std::vector<Grain>& grains, Sharder* sharder) {
  if (sharder != nullptr) keep_shard(jobs, grains, *sharder);
  spread_pools(jobs, grains);
}

void split_run(Job& job, Sharder* sharder) {
  const Grain by_point = [](const Case& c) { return c.benchmark + "\n" + format_scope(c.axes); };
  split_jobs({&job}, {by_point, std::mem_fn(&Case::id)}, sharder);
}

}  // namespace kgauge
