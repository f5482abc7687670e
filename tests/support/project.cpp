#include "support/project.h"

#include <sys/wait.h>

#include <stdexcept>

#include "base/process.h"

namespace kgauge {

Path kgauge_binary() { return own_executable().parent_path().parent_path() / "kgauge"; }

Path repository(const std::string& relative) {
  return Path(environment("KGAUGE_SOURCE_DIR", KGAUGE_SOURCE_DIR)) / relative;
}

std::string absence_of(const std::string& device) {
  static std::map<std::string, std::string> known;
  if (!known.contains(device)) {
    Project project;
    project.use_device(device);
    known[device] = project.run({"devices"}).json.at("absent").value(device, "");
  }
  if (!known[device].empty() && contains(split(environment("KGAUGE_REQUIRE"), ','), device))
    throw std::runtime_error("KGAUGE_REQUIRE names " + device + ", and " + known[device]);
  return known[device];
}

void Project::use_device([[maybe_unused]] const std::string& device) {
#ifdef KGAUGE_STAND_IN
  if (device == "metal") binary_ = own_executable().parent_path() / "kgauge_on_stand_in";
#endif
}

const nlohmann::json& Ran::at(const std::string& part) const {
  std::vector<const nlohmann::json*> found;
  for (size_t i = 0; json.is_object() && i < json.at("cases").size(); ++i) {
    if (has_text(json["cases"][i].at("id").get<std::string>(), part)) found.push_back(&json["cases"][i]);
  }
  if (found.size() != 1)
    throw std::runtime_error(std::to_string(found.size()) + " cases hold '" + part + "':\n" + shown());
  return *found[0];
}

int Ran::count(const std::string& status) const {
  int count = 0;
  for (const nlohmann::json& c : json.at("cases")) count += c.at("status") == status ? 1 : 0;
  return count;
}

Ran Project::run(Strings arguments, const Strings& variables) const {
  const TempFolder captured;
  if (!contains(arguments, "--json")) append(arguments, {"--json", captured.path() / "json"});
  // The stand-in is held to a GPU's steadiness and runs on cores that other tests share, so its timers may disagree.
  constexpr int kMostTries = 4;
  for (int tries = 1;; ++tries) {
    Ran ran = run_plain(arguments, variables);
    const std::string saved = try_read_file(captured.path() / "json").value_or("null");
    ran.json = nlohmann::json::parse(saved);
    if (binary_ == kgauge_binary() || tries == kMostTries || !has_text(saved, "so it is timed by")) return ran;
  }
}

Ran Project::run_plain(const Strings& arguments, const Strings& variables) const {
  const TempFolder captured;
  // The script is fixed, and only parts the two streams. Every word reaches kgauge as it is.
  Strings words{"sh", "-c", R"(to=$1; shift; exec "$@" >"$to/out" 2>"$to/err")", "sh", captured.path(), binary_};
  append(words, arguments);
  // When the tests run in GitHub's CI, their gates are not the step's.
  Strings all{"GITHUB_STEP_SUMMARY=", "GITHUB_BASE_REF="};
  append(all, variables);
  const int status = run_program({words, path(), all}).wait_status;
  // Apple's validation layer announces itself.
  Strings errors = split(read_file(captured.path() / "err"), '\n');
  std::erase_if(errors, [](const std::string& line) { return has_text(line, "Metal API Validation"); });
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(captured.path() / "out"), join(errors, "\n")};
}

}  // namespace kgauge
