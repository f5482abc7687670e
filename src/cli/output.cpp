#include "cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/parallel.h"
#include "device/backend.h"
#include "report/columns.h"
#include "report/formats.h"
#include "report/markdown.h"
#include "report/table.h"
#include "report/tuning_exports.h"

namespace kgauge {
namespace {

// A flag whose file was left out takes the next word, which may well be a spec or saved results.
void refuse_users_work(const std::string& flag, const Path& path) {
  std::error_code ignored;
  const Path real = std::filesystem::canonical(path, ignored);  // a write goes through a link
  const std::string ending = lower_case(real.extension().string());
  const bool source = ending == ".toml" || ending == ".py" || backend_for_source(real) != nullptr;
  const Format* format = find_format(flag);
  const std::string own = format != nullptr ? format->ending : ".json";
  const bool results = ending == ".json" && own != ".json";
  if (is_file(path) && (source || results) && !is_exported_header(path))
    fail({path}, "{} would write over this; give it a file of its own, as in {} out{}", flag, flag, own);
}

// A summary that cannot be written must not change the verdict.
void append_step_summary(const Comparison& comparison) {
  constexpr size_t kMostBytes = 900'000;  // GitHub refuses a step's summary above 1 MiB
  const std::string path = environment("GITHUB_STEP_SUMMARY");
  if (path.empty()) return;
  std::ofstream file(path, std::ios::app | std::ios::binary);
  if (!(file << comparison_markdown(comparison, kMostBytes) << std::flush))
    print_to(stderr, printable(path) + ": cannot append the summary; correct GITHUB_STEP_SUMMARY, or unset it\n");
}

}  // namespace

void print_to(std::FILE* stream, const std::string& text) {
  const bool written = std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  if (!written && errno != EPIPE && stream == stdout)
    fail({}, "cannot write to standard output: {}; send it somewhere else", std::strerror(errno));
}

bool is_terminal(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0 && environment("TERM") != "dumb"; }

bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

bool uses_standard_output(const Destinations& destinations) {
  return std::any_of(destinations.begin(), destinations.end(),
                     [](auto& each) { return is_standard_output(each.second); });
}

void require_destinations(const Destinations& destinations, const Strings& inputs) {
  const auto identity = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  std::map<Path, std::string> owners;
  for (const auto& [key, path] : destinations) {
    const std::string flag = split(key, '=')[0];
    const bool shown = is_standard_output(path);
    if (!shown) require_writable(path);
    if (path == "/dev/null") continue;
    if (const auto [owner, added] = owners.try_emplace(shown ? "-" : identity(path), flag); !added)
      fail({flag}, "{} writes to {} too; give each a file of its own", owner->second, shown ? "standard output" : path);
    refuse_users_work(flag, path);
  }
  for (const std::string& input : inputs) {
    if (const auto owner = owners.find(identity(input)); owner != owners.end())
      fail({input}, "{} would write over this, which is to be read; give it a file of its own", owner->second);
  }
}

void deliver(const Destinations& destinations, const std::string& text,
             const std::function<std::string(const std::string& flag)>& render) {
  Strings failures(1 + destinations.size());
  const auto attempt = [&](size_t slot, const std::function<void()>& write) {
    try {
      write();
    } catch (const Error& error) {
      failures[slot] = error.what();
    }
  };
  attempt(0, [&] { print_to(uses_standard_output(destinations) ? stderr : stdout, text); });
  parallel_for(std::ssize(destinations), [&](int64_t i) {
    attempt(1 + i, [&] {
      const auto& [flag, path] = *std::next(destinations.begin(), i);
      is_standard_output(path) ? print_to(stdout, render(flag)) : write_file(path, render(flag));
    });
  });
  std::erase(failures, "");
  if (!failures.empty()) throw Error({}, join(failures, "\n"));
}

std::string rendered(const Contents& contents, const std::string& flag) { return find_format(flag)->render(contents); }

std::string shown_text(const Contents& contents, const Destinations& destinations, bool verbose) {
  return contents_text(
      contents, is_terminal(uses_standard_output(destinations) ? stderr : stdout) && environment("NO_COLOR").empty(),
      verbose);
}

int deliver_contents(const Destinations& destinations, const Contents& contents, bool verbose) {
  if (contents.run) print_to(stderr, errors_text(*contents.run));
  if (contents.comparison) {
    for (const std::string& warning : contents.comparison->warnings)
      print_to(stderr, "warning: " + printable(warning) + "\n");
    append_step_summary(*contents.comparison);
  }
  deliver(destinations, shown_text(contents, destinations, verbose),
          [&](const std::string& flag) { return rendered(contents, flag); });
  return exit_code(contents);
}

}  // namespace kgauge
