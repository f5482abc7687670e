#include "cli/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "report/columns.h"

namespace kgauge {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar() {
  if (::isatty(STDERR_FILENO) == 0 || environment("TERM") == "dumb") return;
  winsize size{};
  width_ = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

ProgressBar::~ProgressBar() {
  if (width_ > 0) std::fputs(kClearLine, stderr);
}

void ProgressBar::show(std::string_view stage, size_t done, size_t total, const std::string& item) const {
  constexpr size_t kCells = 20;
  if (width_ == 0) return;
  const size_t filled = std::min(kCells * done / std::max<size_t>(total, 1), kCells);
  const std::string line =
      fmt::format("[{:<{}}] {} {}/{} {}", std::string(filled, '#'), kCells, stage, done, total, printable_line(item));
  // The cursor goes back to the start, so that what a kernel prints replaces the bar.
  fmt::print(stderr, "{}{:.{}}\r", kClearLine, line, width_ - 1);
}

}  // namespace kgauge
