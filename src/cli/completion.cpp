#include "cli/completion.h"

#include "cli/output.h"
#include "device/backend.h"
#include "gate/manifest.h"
#include "roofline/store.h"
#include "spec/suites.h"

namespace kgauge {
namespace {

struct Candidates {
  Strings words;
  bool files = false;
};

// By the name that --help gives the value. No driver is loaded, so that the shell does not wait.
Candidates values_of(const CLI::Option& option) {
  const std::string kind = split(option.get_type_name(), ':')[0];
  Candidates values{.files = contains(Strings{"TARGET", "FILE", "DIR", "FOLDER", "KERNEL", "CMD"}, kind)};
  if (kind == "TARGET") values.words = suite_names();
  for (const std::string& op : kind == "TARGET" || kind == "OP" ? op_names() : Strings{}) add_unique(values.words, op);
  if (kind == "DEVICE") values.words = backend_names();
  for (const Backend& backend : backends()) {
    if (kind == "DEVICE" && backend.numbered) values.words.push_back(pool_name(backend));
  }
  if (kind == "MODE") values.words = {"cold", "warm"};
  if (kind == "TIER") values.words = tier_names();
  if (kind == "KIND") values.words = {"paths", "dirs", "targets", "table"};
  if (kind == "DTYPE") values.words = dtype_names();
  if (has_text(kind, "|")) values.words = split(kind, '|');
  for (size_t i = 0; kind == "PART" && i < nominal_ceilings().size(); ++i)
    values.words.push_back(nominal_ceilings()[i].device);
  return values;
}

Strings flags_of(const CLI::App& command) {
  Strings flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  return flags;
}

Candidates candidates_for(const CLI::App& app, const Strings& words) {
  Candidates commands;
  const CLI::App* command = nullptr;
  for (const CLI::App* each : app.get_subcommands([](const CLI::App* a) { return !a->get_group().empty(); })) {
    commands.words.push_back(each->get_name());
    if (each->get_name() == words[0]) command = each;
  }
  if (words.size() == 1) return words[0].starts_with('-') ? Candidates{flags_of(app)} : commands;
  if (command == nullptr) return {};
  size_t operands = 0;
  for (size_t i = 1; i + 1 < words.size(); ++i) {
    const CLI::Option* option = words[i].starts_with("--") ? command->get_option_no_throw(words[i]) : nullptr;
    operands += words[i].starts_with('-') ? 0 : 1;
    if (option != nullptr && option->get_expected_min() > 0 && ++i + 1 == words.size()) return values_of(*option);
  }
  if (words.back().starts_with('-')) return {flags_of(*command)};
  const auto positionals = command->get_options([](const CLI::Option* option) { return option->get_positional(); });
  if (positionals.empty()) return {flags_of(*command)};
  return values_of(*positionals[std::min(operands, positionals.size() - 1)]);
}

}  // namespace

int complete_command(const CLI::App& app, const Strings& words) {
  const Strings typed = words.empty() ? Strings{""} : words;
  const Candidates candidates = candidates_for(app, typed);
  for (const std::string& word : candidates.words) {
    if (word.starts_with(typed.back())) print_to(stdout, word + "\n");
  }
  return candidates.files ? 0 : 1;
}

}  // namespace kgauge
