#include "run/fingerprint.h"

#include <algorithm>
#include <set>

#include "base/cache.h"
#include "device/build/toolchain.h"

namespace kgauge {
namespace {

std::string item_digest(const Item& item) {
  Strings parts{item.key, item.kind == Item::Kind::Scalar ? format_value(item.value) : ""};
  for (const Item& child : item.items) parts.push_back(item_digest(child));
  return digest(parts);
}

// Saved results are JSON too, and must not count.
bool is_read_by_python(const Path& file) {
  if (contains(Strings{".py", ".so", ".cu", ".cuh", ".cpp", ".h", ".safetensors"}, file.extension().string()))
    return true;
  return file.extension().string().starts_with(".json") &&
         (has_text(file.string(), "definition") || has_text(file.string(), "workload") ||
          has_text(file.string(), "solution"));
}

// A program, a script, or a folder that holds a kernel's Python package, problems or solutions.
std::string host_stamp(const Path& path) {
  Strings stamps{path, file_stamp(path)};
  if (is_file(path) && program_version(path)) {
    for (const std::string& library : libraries_loaded_by(path)) stamps.push_back(file_stamp(library));
  }
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator it(path, error), end; !error && it != end; it.increment(error)) {
    if (it->path().filename().string().starts_with('.')) it.disable_recursion_pending();
    if (is_read_by_python(it->path().lexically_relative(path))) stamps.push_back(file_stamp(it->path()));
  }
  std::sort(stamps.begin(), stamps.end());
  return digest(stamps);
}

// The variables that steer runtimes, libraries and drivers. A job scheduler's own, and its choice of GPU, do not count.
std::string environment_digest() {
  const Strings starts{"OMP_",    "GOMP_",   "KMP_",        "MKL_",  "OPENBLAS_",   "BLIS_",         "VECLIB_",
                       "TBB_",    "MALLOC_", "GLIBC_",      "LD_",   "DYLD_",       "CUDA_",         "CUBLAS",
                       "CUDNN",   "NCCL_",   "NVIDIA_TF32", "POCL_", "OCL_",        "MTL_",          "TORCH",
                       "PYTORCH", "TRITON_", "PYTHONPATH=", "CXX=",  "KGAUGE_CUDA", "KGAUGE_PYTHON="};
  std::set<std::string> entries;
  for (const std::string& entry : environment_with({})) {
    const bool steers =
        std::any_of(starts.begin(), starts.end(), [&](const std::string& start) { return entry.starts_with(start); });
    if (steers && !entry.starts_with("CUDA_VISIBLE_DEVICES=")) entries.insert(entry);
  }
  return digest({entries.begin(), entries.end()});
}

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
  return digest({KGAUGE_VERSION, fmt::format("{} {} {}", options.timed, options.verify.seed, options.verify.sanitize),
                 packed(options.measure), options.explain ? fmt::format("explain {}", options.counters) : ""});
}

Fingerprinter::Fingerprinter(const Job& job)
    : hub_(job.selection().hub),
      shared_(digest({options_digest(job.options()), fmt::format("{}", job.options().timeout_s),
                      job.options().verify.dump_folder, environment_digest(), file_digest(job.spawner().program)})) {}

std::string Fingerprinter::of(const Case& c, const CaseAssignment& assignment) {
  const auto stamp_of_host = [&](const std::string& path) {
    return hosts_.contains(path) ? hosts_[path] : hosts_[path] = host_stamp(path);
  };
  const DeviceInfo& device = assignment.supervisor->device().info;
  Strings parts{shared_,     c.id,          c.timed ? "timed" : "",       c.device,
                device.name, device.driver, std::to_string(device.units), assignment.spec_digest};
  for (const std::string& file : data_files_of(c)) parts.push_back(file_stamp(file));
  if (c.implementation.hosting)
    append(parts, {stamp_of_host(assignment.target), stamp_of_host(hub_.name), hub_.branch, hub_.version});
  // These may read any file beside them.
  for (const std::string& file : {assignment.target, hub_.name}) {
    if (file.ends_with(".json")) parts.push_back(stamp_of_host(std::filesystem::absolute(file).parent_path()));
  }
  for (const Code* code : python_codes_of(c)) parts.push_back(stamp_of_host(Path(code->source).parent_path()));
  return digest(parts);
}

Strings fingerprints(const Job& job) {
  Fingerprinter fingerprinter(job);
  Strings all;
  for (size_t i = 0; i < job.cases().size(); ++i) all.push_back(fingerprinter.of(job.cases()[i], job.assignments()[i]));
  return all;
}

}  // namespace kgauge
