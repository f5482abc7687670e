// Compiles ahead of the devices, in a process for each core. What is built is in the cache when a worker asks for it,
// and whatever goes wrong here is met again, and reported, by the case that it belongs to.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "run/worker_process.h"

namespace kgauge {

struct Build {
  BuildRequest request;
  bool opens_device = false;
  std::atomic<double> running_s = 0;
  std::atomic<bool> done = false;
  Compiled compiled;  // once it is done
};
using Builds = std::vector<std::shared_ptr<const Build>>;

bool all_done(const Builds& builds);
// Of builds that are done.
std::string digest_of(const Builds& builds);

class Builders {
 public:
  explicit Builders(const Spawner& spawner) : spawner_(spawner) {}
  Builders(const Builders&) = delete;
  Builders& operator=(const Builders&) = delete;
  ~Builders();

  // All that the case needs. Cases that need the same share one build. It may be called from many threads.
  Builds submit(const Case& c, const DeviceInfo& device, bool sanitize);
  // Until these are done, or another build ends, or a moment has passed.
  void wait_for(const Builds& builds);
  // No compiler runs while the result lives.
  [[nodiscard]] std::shared_ptr<void> suspend();

 private:
  struct Slot {
    size_t number = 0;
    bool idle = true;
    std::optional<WorkerProcess> process;
    std::thread thread;
  };

  std::shared_ptr<const Build> enqueue(const std::string& key, BuildRequest request, bool opens_device);
  void serve(Slot& slot);
  // Nothing if the process is lost.
  std::optional<Compiled> await(WorkerProcess& process, Build& build, bool is_new);

  const Spawner& spawner_;
  std::mutex mutex_;
  std::condition_variable work_changed_, build_ended_;
  std::map<std::string, std::shared_ptr<Build>> builds_;
  std::deque<std::shared_ptr<Build>> queue_;
  std::list<Slot> slots_;
  std::weak_ptr<const Problem> last_problem_;
  Strings last_routines_;
  std::atomic<int> suspensions_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace kgauge
