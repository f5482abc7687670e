#include "model/case.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>

namespace kgauge {
namespace {

using PlainValue = std::variant<bool, int64_t, double, std::string>;

// JSON has no dtype and no infinity.
PlainValue plain_value(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* whole = std::get_if<int64_t>(&value)) return *whole;
  if (const auto* real = std::get_if<double>(&value); real != nullptr && std::isfinite(*real)) return *real;
  return format_value(value);
}

Value typed_value(const PlainValue& plain) {
  const auto* text = std::get_if<std::string>(&plain);
  const std::optional<DType> type = text != nullptr ? parse_dtype(*text) : std::nullopt;
  if (type && dtype_name(*type) == *text) return *type;
  return std::visit([](const auto& held) { return Value(held); }, plain);
}

}  // namespace

void table_fields(Archive table, Scope& scope) {
  table.object();
  for (const std::string& key : table.reading() ? table.keys() : names_in(scope)) {
    PlainValue plain = table.reading() ? PlainValue() : plain_value(*find_value(scope, key));
    table.at(key.c_str()).untagged(plain);
    if (table.reading()) scope.emplace_back(key, typed_value(plain));
  }
}

void fields(Archive& archive, CaseName& name) {
  auto& [id, benchmark, kernel, device, axes, variant, timed] = name;
  archive.all("id, benchmark, kernel", id, benchmark, kernel);
  Strings axis_names = names_in(axes);
  Scope params = archive.reading() ? Scope{} : axes;
  if (!archive.reading()) {
    append(params, variant);
    table_fields(archive.at("params"), params);
  } else if (archive.has("params")) {
    table_fields(archive.at("params"), params);
    archive("axes", axis_names);
    for (const auto& param : params)
      (!archive.has("axes") || contains(axis_names, param.first) ? axes : variant).push_back(param);
  }
  archive.derived("axes", axis_names);
  archive("device", device);
  archive.negated("check_shape", timed);
}

void fields(Archive& archive, Case& c) {
  fields(archive, static_cast<CaseName&>(c));
  archive.all("refusal, implementation, offload", c.refusal, c.implementation, c.offload);
  if (archive.reading() && archive.has("problem")) c.problem = std::make_shared<Problem>();
  if (c.problem) archive("problem", const_cast<Problem&>(*c.problem));
}

std::string case_id(const CaseName& name) {
  Scope all = name.axes;
  append(all, name.variant);
  return name.benchmark + "/" + name.kernel + (all.empty() ? "" : "/" + format_scope(all));
}

bool matches_filters(const CaseName& name, const Strings& globs) {
  const auto matches = [&](const std::string& glob) {
    const Strings texts{name.id, name.benchmark, name.kernel, name.benchmark + "/" + name.kernel};
    return std::any_of(texts.begin(), texts.end(), [&](const std::string& text) {
      return text == glob || ::fnmatch(glob.c_str(), text.c_str(), 0) == 0;
    });
  };
  return globs.empty() || std::any_of(globs.begin(), globs.end(), matches);
}

std::vector<Tensor> tensors_of(const Case& c) {
  std::vector<Tensor> tensors = c.problem->tensors;
  for (size_t i = 0; i < c.implementation.layouts.size(); ++i) tensors.at(i).layout = c.implementation.layouts[i];
  append(tensors, c.implementation.scratch);
  return tensors;
}

bool runs_on_host(const Implementation& implementation) {
  const std::vector<Code>& codes = implementation.codes;
  return implementation.hosting || implementation.callable ||
         std::any_of(codes.begin(), codes.end(), std::mem_fn(&Code::on_host));
}

std::vector<const Code*> python_codes_of(const Case& c) {
  std::vector<const Code*> found;
  for (const Code& code : c.implementation.codes) {
    if (code.python) found.push_back(&code);
  }
  if (c.problem && c.problem->reference.function.python) found.push_back(&c.problem->reference.function);
  return found;
}

Strings data_files_of(const Case& c) {
  if (!c.problem) return {};
  std::vector<Fill> fills = c.problem->reference.files;
  for (const Tensor& tensor : tensors_of(c)) append(fills, tensor.fills);
  Strings paths;
  for (const Fill& fill : fills) {
    if (fill.kind == Fill::Kind::File) add_unique(paths, fill.path);
  }
  return paths;
}

}  // namespace kgauge
