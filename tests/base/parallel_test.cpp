#include "base/parallel.h"

#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <thread>

#include "support/errors.h"

namespace kgauge {
namespace {

TEST(Parallel, VisitsEachIndexOnce) {
  for (const int threads : {0, 1, 3, usable_cores()}) {
    for (const int count : {0, 1, 1000}) {
      std::vector<std::atomic<int>> visits(count);
      const auto visit = [&](int64_t i) { ++visits.at(i); };
      parallel_for(count, visit, threads);
      for (const auto& each : visits) ASSERT_EQ(each, 1);
    }
  }
}

TEST(Parallel, OneThreadMeansTheCallersInOrder) {
  const std::thread::id caller = std::this_thread::get_id();
  std::vector<int64_t> order;
  const auto record = [&](int64_t i) { order.push_back(std::this_thread::get_id() == caller ? i : -1); };
  parallel_for(3, record, 1);
  EXPECT_THAT(order, testing::ElementsAre(0, 1, 2));
}

TEST(Parallel, AnExceptionOnAnyThreadIsRethrownAndEndsTheWork) {
  constexpr int64_t kEndless = int64_t{1} << 62;
  const std::thread::id caller = std::this_thread::get_id();
  for (const bool on_caller : {true, false}) {
    std::latch both_started(2);
    const auto work = [&](int64_t i) {
      if (i < 2) both_started.arrive_and_wait();
      if ((std::this_thread::get_id() == caller) == on_caller) fail({}, "stop");
    };
    EXPECT_EQ(error_of([&] { parallel_for(kEndless, work, 2); }), "stop");
  }
}

}  // namespace
}  // namespace kgauge
