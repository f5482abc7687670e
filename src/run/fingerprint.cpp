#include "run/fingerprint.h"

#include <algorithm>

#include "base/cache.h"
#include "device/host_code.h"

namespace kgauge {
namespace {

std::string item_digest(const Item& item) {
  Strings parts{item.key, item.kind == Item::Kind::Scalar ? format_value(item.value) : ""};
  for (const Item& child : item.items) parts.push_back(item_digest(child));
  return digest(parts);
}

// Data files and programs may be too large to read for this, so their size and time stand for them.
std::string file_stamp(const Path& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return "";
  return fmt::format("{} {}", size,
                     static_cast<int64_t>(std::filesystem::last_write_time(path, error).time_since_epoch().count()));
}

// A program, a script, or a folder that holds a kernel's Python package.
std::string host_stamp(const Path& path) {
  Strings stamps{path, file_stamp(path)};
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator it(path, error), end; !error && it != end; it.increment(error)) {
    if (it->path().filename().string().starts_with('.')) it.disable_recursion_pending();
    if (it->path().extension() == ".py" || it->path().extension() == ".so") stamps.push_back(file_stamp(it->path()));
  }
  std::sort(stamps.begin(), stamps.end());
  return digest(stamps);
}

// Most cases of a sweep share their files, which are therefore read once.
class FileDigests {
 public:
  const std::string& of(const Code& code) {
    return once(
        {code.source, code.folder, code.prelude, digest(code.flags), digest(code.include), digest(code.link)}, [&] {
          const std::string text = try_read_file(code.source).value_or("");
          return digest(
              {text, scan_includes(code, text).digest, linked_archives_digest(code), own_libraries_digest(code)});
        });
  }
  const std::string& of_host(const std::string& path) {
    return once({path}, [&] { return host_stamp(path); });
  }

 private:
  const std::string& once(const Strings& key, const std::function<std::string()>& compute) {
    const auto [place, added] = known_.try_emplace(key);
    try {
      if (added) place->second = compute();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the case will be in error, and such a one is run again
    }
    return place->second;
  }

  std::map<Strings, std::string> known_;
};

}  // namespace

std::string spec_digest(const Spec& spec) {
  Strings parts{item_digest(spec.root)};
  for (const KernelSpec& kernel : spec.kernels) {
    for (const Item& step : kernel.steps)
      parts.push_back(try_read_file(spec.folder / step.find("source")->text()).value_or(""));
  }
  return digest(parts);
}

std::string options_digest(const RunOptions& options) {
  const MeasureOptions& timing = options.measure;
  return digest({KGAUGE_VERSION,
                 fmt::format("{} {} {} {} {} {} {} {} {} {}", options.timed, options.verify.seed,
                             options.verify.sanitize, timing.cold, timing.sustained_s, timing.pause_s, timing.budget_s,
                             timing.warmup.value_or(-1), timing.samples.value_or(-1), timing.batch.value_or(-1))});
}

Strings fingerprints(const Job& job) {
  const std::string options = digest({options_digest(job.options()), fmt::format("{}", job.options().timeout_s)});
  const HubKernel& hub = job.selection().hub;
  FileDigests files;
  Strings all;
  for (size_t i = 0; i < job.cases().size(); ++i) {
    const Case& c = job.cases()[i];
    const Post& post = job.posts()[i];
    const DeviceInfo& device = post.supervisor->device().info;
    Strings parts{options, c.id, c.timed ? "timed" : "", c.device, device.name, device.driver, post.spec_digest};
    for (const Code& code : c.codes) parts.push_back(files.of(code));
    if (!c.reference.function.source.empty()) parts.push_back(files.of(c.reference.function));
    std::vector<Fill> fills = c.reference.files;
    for (const Tensor& tensor : c.tensors) append(fills, tensor.fills);
    for (const Fill& fill : fills) parts.push_back(fill.kind == Fill::Kind::File ? file_stamp(fill.path) : "");
    if (c.hosting) append(parts, {files.of_host(post.target), files.of_host(hub.name), hub.branch, hub.version});
    all.push_back(digest(parts));
  }
  return all;
}

}  // namespace kgauge
