// Runs a dispatch's threads one after another. Where there are barriers, each thread of a group has a stack of its own.
#include <ucontext.h>

#include <algorithm>
#include <memory>
#include <span>

#include "device/metal/stand_in/compiler.h"
#include "device/metal/stand_in/runtime.h"

namespace stand_in {
namespace {

using Triple = std::array<unsigned, 3>;
constexpr size_t kStackBytes = size_t{64} << 10, kSimdWidth = 32;

struct Thread {
  struct alignas(16) Position {
    Triple numbers;
  };
  std::array<Position, kPositions.size()> positions{};
  std::vector<void*> arguments;
  ucontext_t context{};
  std::unique_ptr<std::array<char, kStackBytes>> stack;
  bool done = false;
};

ucontext_t scheduler;
Thread* running = nullptr;
const shim::Kernel* running_kernel = nullptr;

void wait_at_barrier() { ::swapcontext(&running->context, &scheduler); }

void run_to_end() {
  running_kernel->run(running->arguments.data());
  running->done = true;
}

Triple unflattened(size_t flat, const Triple& size) {
  return {static_cast<unsigned>(flat % size[0]), static_cast<unsigned>(flat / size[0] % size[1]),
          static_cast<unsigned>(flat / size[0] / size[1])};
}

void run_in_step(std::span<Thread> threads, unsigned& thread_index) {
  for (Thread& thread : threads) {
    if (!thread.stack) {
      thread.stack = std::make_unique_for_overwrite<std::array<char, kStackBytes>>();
      ::getcontext(&thread.context);
    }
    thread.context.uc_stack = {.ss_sp = thread.stack->data(), .ss_size = kStackBytes};
    thread.context.uc_link = &scheduler;
    thread.done = false;
    ::makecontext(&thread.context, run_to_end, 0);
  }
  for (size_t done = 0; done < threads.size();) {
    for (Thread& thread : threads) {
      thread_index = &thread - threads.data();
      ::swapcontext(&scheduler, &(running = &thread)->context);
      done += thread.done ? 1 : 0;
    }
    require(done == 0 || done == threads.size(),
            "a barrier must be reached by all threads of a threadgroup, or by none");
  }
}

}  // namespace

void run_threads(const Dispatch& dispatch) {
  const auto& [program, kernel, memory, all, size] = dispatch;
  std::vector<Thread> threads(size_t{size[0]} * size[1] * size[2]);
  Triple groups{};
  for (size_t d = 0; d < 3; ++d) groups[d] = (all[d] + size[d] - 1) / size[d];
  for (size_t i = 0; i < threads.size(); ++i) {
    Thread& thread = threads[i];
    thread.positions = {{{},
                         {all},
                         {unflattened(i, size)},
                         {size},
                         {},
                         {groups},
                         {{static_cast<unsigned>(i)}},
                         {{static_cast<unsigned>(i / kSimdWidth)}}}};
    thread.arguments = memory;
    for (int p = 0; p < kernel.count; ++p) {
      const int role = kernel.parameters[p].role;
      if (role >= shim::kFirstPosition) thread.arguments[p] = &thread.positions.at(role - shim::kFirstPosition);
    }
  }
  *program.library->barrier = wait_at_barrier;
  running_kernel = &kernel;
  for (size_t flat = 0; flat < size_t{groups[0]} * groups[1] * groups[2]; ++flat) {
    const Triple group = unflattened(flat, groups);
    // The groups at the edges of the grid are smaller.
    Triple own{};
    for (size_t d = 0; d < 3; ++d) own[d] = std::min(size[d], all[d] - group[d] * size[d]);
    const std::span<Thread> members = std::span(threads).first(size_t{own[0]} * own[1] * own[2]);
    for (size_t i = 0; i < members.size(); ++i) {
      Thread& thread = members[i];
      if (thread.positions[3].numbers != own) thread.positions[2] = {unflattened(i, own)};
      thread.positions[3] = {own};
      thread.positions[4] = {group};
      for (size_t d = 0; d < 3; ++d)
        thread.positions[0].numbers[d] = group[d] * size[d] + thread.positions[2].numbers[d];
      *program.library->thread_index = i;
      if (!program.has_barriers) kernel.run(thread.arguments.data());
    }
    if (program.has_barriers) run_in_step(members, *program.library->thread_index);
  }
}

}  // namespace stand_in
