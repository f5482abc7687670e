#include "device/build/source.h"

#include <random>

#include "base/cache.h"
#include "base/clock.h"

namespace kgauge {
namespace {

// One source is built against other headers on each side of a gate, and on each branch.
constexpr size_t kMostRecords = 8;

struct Product {
  std::string binary, log;
  double build_ms = 0;
  CodeFacts facts;
};
KGAUGE_FIELDS(Product, binary, log, build_ms, facts)

// A run's answer for one build. The binary is in the cache, under the artifact's identity.
struct Pin {
  Artifact artifact;
  std::optional<Cause> failure;
  std::string message;
};
KGAUGE_FIELDS(Pin, artifact, failure, message)

struct Found {
  Product product;
  Recorded recorded;
};

Strings records_under(const std::string& key) {
  const std::optional<std::string> records = read_cached(key);
  return records ? unpacked<Strings>(*records) : Strings{};
}

std::optional<Found> find_build(const std::string& key, const Code& code) {
  for (const std::string& record : records_under(key)) {
    std::optional<Recorded> recorded = check_dependencies(record, code);
    if (!recorded) continue;
    recorded->digest = digest({key, recorded->digest});
    if (const auto product = read_cached(recorded->digest)) return Found{unpacked<Product>(*product), *recorded};
  }
  return std::nullopt;
}

Found make_build(const std::string& key, const Code& code, const std::function<Built()>& produce) {
  const auto started = std::chrono::system_clock::now().time_since_epoch();
  const double start_s = now_s();
  Built built = produce();
  Found found{{std::move(built.binary), std::move(built.log), (now_s() - start_s) * 1000, std::move(built.facts)}};
  const auto record =
      built.dependencies.complete ? record_dependencies(built.dependencies, code, started) : std::nullopt;
  if (const auto recorded = record ? check_dependencies(*record, code) : std::nullopt) {
    found.recorded = {digest({key, recorded->digest}), recorded->read};
    write_cached(found.recorded.digest, packed(found.product));
    Strings records = records_under(key);
    records.insert(records.begin(), *record);
    records.resize(std::min(records.size(), kMostRecords));
    write_cached(key, packed(records));
    return found;
  }
  std::random_device random;
  found.recorded.digest = digest({key, fmt::format("{} {}", random(), random())});
  for (const Anchored& file : built.dependencies.read) found.recorded.read.push_back(file.resolved(code));
  if (!run_folder().empty()) write_cached(found.recorded.digest, packed(found.product), Lifetime::Run);
  return found;
}

std::optional<Artifact> pinned_build(const std::string& key) {
  const std::optional<std::string> bytes = run_folder().empty() ? std::nullopt : read_cached(key);
  if (!bytes) return std::nullopt;
  Pin pin = unpacked<Pin>(*bytes);
  if (pin.failure) throw Error({}, pin.message, *pin.failure).as_located();
  const std::optional<std::string> product = read_cached(pin.artifact.identity);
  if (!product) return std::nullopt;
  Product made = unpacked<Product>(*product);
  pin.artifact.binary = std::move(made.binary);
  pin.artifact.facts = std::move(made.facts);
  return pin.artifact;
}

void pin_build(const std::string& key, Pin pin) {
  pin.artifact.binary.clear();
  pin.artifact.facts = {};
  if (!run_folder().empty()) write_cached(key, packed(pin), Lifetime::Run);
}

}  // namespace

Source::Source(const Code& code) : code_(code), text_(blame(code.where, [&] { return read_file(code.source); })) {}

std::string Source::unit(const std::string& before) const {
  std::string unit = before + "\n";
  for (const auto& [name, value] : code_.defines)
    unit += fmt::format("{}#define {} {}\n", line_directive(code_.where), name, value);
  if (!code_.prelude.empty()) unit += line_directive(code_.prelude_where) + code_.prelude + "\n";
  return unit + line_directive({code_.source, 1}) + std::string(without_bom(text_)) + "\n\n";
}

Artifact Source::cached_build(const Strings& more, const std::function<Built()>& produce,
                              const Inspect& inspect) const {
  // A listing names files, so it is of no use to the same text in another folder.
  const std::string paths = code_.explained ? digest({code_.source, digest(code_.include)}) : "";
  const std::string options = digest({KGAUGE_VERSION, code_.prelude, digest(code_.flags), packed(code_.defines),
                                      std::to_string(code_.include.size()), digest(more), paths});
  const std::string key = digest({options, text_});
  const std::string pin_key =
      digest({options, code_.source, code_.folder, digest(code_.include), code_.where.prefix()});
  if (std::optional<Artifact> artifact = pinned_build(pin_key)) return std::move(*artifact);
  try {
    std::optional<Found> found = find_build(key, code_);
    if (!found) found = make_build(key, code_, produce);
    Artifact artifact{.binary = std::move(found->product.binary),
                      .log = std::move(found->product.log),
                      .identity = found->recorded.digest,
                      .inputs = found->recorded.read,
                      .build_ms = found->product.build_ms,
                      .facts = std::move(found->product.facts)};
    std::erase_if(artifact.inputs, is_system_file);
    artifact.inputs.push_back(code_.source);
    if (inspect) inspect(artifact, found->recorded.read);
    pin_build(pin_key, {artifact});
    return artifact;
  } catch (const Error& error) {
    pin_build(pin_key,
              {.failure = error.cause(), .message = (error.located() ? "" : code_.where.prefix()) + error.what()});
    throw;
  }
}

Artifact given_artifact(const Code& code, std::string binary) {
  const std::string identity = digest({binary});
  return {.binary = std::move(binary), .identity = identity, .inputs = {code.source}};
}

bool is_system_file(const Path& path) {
  const std::string text = path.lexically_normal();
  return text.starts_with("/usr/include/") || text.starts_with("/usr/lib") || text.starts_with("/lib") ||
         text.starts_with("/usr/bin/") || text.starts_with("/usr/local/cuda") || text.starts_with("/Library/") ||
         text.starts_with("/Applications/Xcode");
}

std::string line_directive(const Location& where) {
  const std::string path = std::filesystem::absolute(where.file.empty() ? "kgauge" : where.file).lexically_normal();
  const std::string escaped = replace_all(replace_all(replace_all(path, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
  return fmt::format("#line {} \"{}\"\n", std::max(where.line, 1), escaped);
}

std::string with_users_lines(const std::string& log, const std::string& name, const std::string& unit) {
  constexpr std::string_view kDirective = "#line ";
  Strings places{""};
  Location next{name, 1};
  for (const std::string& line : split(unit, '\n')) {
    places.push_back(fmt::format("{}:{}", next.file, next.line++));
    const size_t open = line.find('"');
    if (!line.starts_with(kDirective) || open == line.rfind('"')) continue;
    next = {line.substr(open + 1, line.rfind('"') - open - 1), std::atoi(line.c_str() + kDirective.size())};
  }
  std::string mapped;
  size_t done = 0;
  for (size_t at = 0; (at = log.find(name + ":", at)) != std::string::npos;) {
    char* end = nullptr;
    const size_t start = std::exchange(at, at + name.size() + 1);
    const size_t line = std::strtoul(log.c_str() + at, &end, 10);
    if (line == 0 || line >= places.size()) continue;
    mapped += log.substr(done, start - done) + places[line];
    done = end - log.c_str();
  }
  return mapped + log.substr(done);
}

}  // namespace kgauge
