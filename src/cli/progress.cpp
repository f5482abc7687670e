#include "cli/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/output.h"
#include "report/columns.h"
#include "run/run_job.h"

namespace kgauge {

ProgressBar::ProgressBar() {
  if (!is_terminal(stderr)) return;
  winsize size{};
  width_ = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

ProgressBar::~ProgressBar() {
  if (width_ > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(width_ - 1), "");
}

void ProgressBar::show(std::string_view stage, size_t done, size_t total, const std::string& item) {
  constexpr size_t kCells = 20;
  constexpr double kLongWaitS = 2;
  if (width_ == 0) return;
  if (!unshown_.empty() && stage == kCompiling && now_s() - last_result_s_ > kLongWaitS)
    fmt::print(stderr, "\r{:{}}\r{}", "", width_ - 1, std::exchange(unshown_, ""));
  const size_t filled = std::min(kCells * done / std::max<size_t>(total, 1), kCells);
  const std::string line =
      fmt::format("[{:<{}}] {} {}/{} {}", std::string(filled, '#'), kCells, stage, done, total, printable_line(item));
  // The cursor goes back to the start, so that what a kernel prints replaces the bar.
  fmt::print(stderr, "\r{0:<{1}.{1}}\r", line, width_ - 1);
}

void ProgressBar::add(const Result& result) {
  if (width_ == 0 || result.status == Status::Skipped) return;
  last_result_s_ = now_s();
  unshown_ += fmt::format("{}  {}{}\n", printable_line(result.id), name_of(result.status),
                          result.timing ? fmt::format("  {} µs", four_digits(result.timing->median_us)) : "");
}

}  // namespace kgauge
