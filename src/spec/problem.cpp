#include "spec/problem.h"

#include <algorithm>
#include <cmath>

#include "spec/launches.h"
#include "spec/python.h"
#include "spec/tensors.h"

namespace kgauge {
namespace {

double read_amount(const Point& point, const Item& item) {
  const double amount = item.number(point.scope);
  if (!std::isfinite(amount) || amount < 0)
    fail(item.where, "`{}` comes to {}; make it a finite number, 0 or more", item.key, amount);
  return amount;
}

// Every tensor is doubles. Without `args`, the function takes the inputs, the outputs, and then the integer axes.
Code read_function(const Point& shared, const Item& reference, const Scope& axes, const Problem& problem) {
  std::vector<Tensor> tensors;
  for (Tensor tensor : problem.tensors) {
    tensor.dtype = DType::F64;
    tensors.push_back(std::move(tensor));
  }
  Item with_args = reference;
  if (reference.find("args") == nullptr) {
    const Location& where = reference.require("entry", "entry = \"my_reference\"").where;
    Item& args = with_args.items.emplace_back(Item{.kind = Item::Kind::List, .key = "args", .where = where});
    Strings words = tensor_names(tensors);
    for (const auto& [name, value] : axes) {
      if (std::holds_alternative<int64_t>(value)) words.push_back("i64(" + name + ")");
    }
    for (const std::string& word : words) args.items.push_back(scalar_item("", word, where));
  }
  return read_code({shared.spec, *find_backend("cpu"), shared.scope}, with_args, tensors);
}

void read_files(const Point& shared, const Item& files, Problem& problem) {
  Strings outputs;
  for (const Tensor& tensor : problem.tensors) {
    if (tensor.input && (tensor.fills.size() > 1 || tensor.fills[0].is_random())) {
      fail(tensor.where,
           "the expected outputs are in files, so '{}' cannot be random or have several fills; give it fill = "
           "\"{}.npy\"",
           tensor.name, tensor.name);
    }
    if (!tensor.output) continue;
    outputs.push_back(tensor.name);
    problem.reference.files.push_back(read_file_fill(
        shared, files.require(tensor.name, fmt::format("files = {{ {0} = \"{0}.npy\" }}", tensor.name)), tensor));
  }
  files.allow(outputs, "`files`");
}

void read_reference(const Point& shared, const Item& reference, const Scope& axes, Problem& problem) {
  const Item* formula = reference.find("formula");
  const Item* files = reference.find("files");
  const bool function = reference.find("source") != nullptr || reference.find("entry") != nullptr;
  const int kinds =
      static_cast<int>(formula != nullptr) + static_cast<int>(files != nullptr) + static_cast<int>(function);
  if (kinds > 1) fail(reference.where, "[reference] has more than one of `formula`, `source` and `files`; keep one");
  if (kinds == 1 &&
      std::none_of(problem.tensors.begin(), problem.tensors.end(), [](const Tensor& t) { return t.output; })) {
    fail(reference.where, "there is a reference but no output to check; declare one under [outputs]");
  }
  check_python_keys(reference, *find_backend("cpu"));
  problem.reference.where = reference.where;
  if (formula != nullptr) {
    set_formula(problem, formula->expression_text(), shared.scope, formula->text_where(),
                reference.find("flops") == nullptr);
  } else if (files != nullptr) {
    problem.reference.kind = Reference::Kind::Files;
    read_files(shared, *files, problem);
  } else if (is_python(reference)) {
    problem.reference.kind = Reference::Kind::Traced;
    problem.reference.function = read_code(shared, reference, problem.tensors);
  } else if (function) {
    problem.reference.kind = Reference::Kind::Function;
    if (!shared.spec.hosted) problem.reference.function = read_function(shared, reference, axes, problem);
  }
  if (const Item* flops = reference.find("flops")) {
    problem.flops = read_amount(shared, *flops);
    problem.at_most.flops = false;
  }
  if (const Item* bytes = reference.find("bytes")) {
    problem.bytes = read_amount(shared, *bytes);
    problem.at_most.bytes = false;
  }
}

void find_narrowest_scalar(const Argument& argument, std::string& narrowest) {
  const std::string own = dtype_name(argument.dtype);
  if (argument.kind == Argument::Kind::Scalar && kg::is_float(argument.dtype) &&
      operand_unit({own}) > operand_unit({narrowest}))
    narrowest = own;
  for (const Argument& member : argument.members) find_narrowest_scalar(member, narrowest);
}

// Empty if f32, or f64 in f64 arithmetic, holds them all.
std::string narrow_scalars(const Implementation& implementation) {
  const std::string usual = implementation.precision.arithmetic == "f64" ? "f64" : "f32";
  std::string narrowest = usual;
  for (const Code& code : implementation.codes) {
    for (const Launch& launch : code.launches) {
      for (const Argument& argument : launch.arguments) find_narrowest_scalar(argument, narrowest);
    }
  }
  for (const Constant& constant : implementation.constants) find_narrowest_scalar(constant.value, narrowest);
  return narrowest == usual ? "" : narrowest;
}

Strings read_early_inputs(const Item& list, const Problem& problem) {
  Strings inputs;
  for (const Tensor& tensor : problem.tensors) {
    if (tensor.input) inputs.push_back(tensor.name);
  }
  Strings names;
  for (const Item* item : list.elements()) {
    if (!contains(inputs, names.emplace_back(item->text())))
      fail(item->where, "`early_inputs` names '{}', which is not an input; {}", item->text(),
           suggest(item->text(), inputs));
  }
  return names;
}

}  // namespace

Problem read_problem(const Point& shared, const Scope& axes, std::vector<Tensor> tensors) {
  Problem problem{.tensors = std::move(tensors)};
  problem.bytes = bytes_moved(problem.tensors);
  problem.at_most.bytes = may_skip_data(problem.tensors);
  if (const Item* reference = shared.spec.root.find("reference")) read_reference(shared, *reference, axes, problem);
  return problem;
}

void read_accuracy(const Point& point, const Item& kernel, Case& c) {
  const Item* reference = point.spec.root.find("reference");
  Precision& precision = c.implementation.precision;
  precision = default_precision(c.problem->tensors);
  const std::vector<Code>& codes = c.implementation.codes;
  precision.flushes_f16 = point.backend.flushes_f16;
  precision.fast_math = point.backend.has_fast_math != nullptr &&
                        std::any_of(codes.begin(), codes.end(), point.backend.has_fast_math) && has_waves(*c.problem);
  for (const char* key : kPrecisionKeys) {
    const Item* item = kernel.find(key);
    if (item == nullptr) continue;
    const Value* axis = find_value(point.scope, item->text());
    declare(
        precision, key,
        axis != nullptr ? format_value(*axis) : point.substitute(item->text(), item->where, Point::Into::Expression),
        item->where);
  }
  precision.scalars = narrow_scalars(c.implementation);
  if (const Item* early = kernel.find("early_inputs"))
    c.implementation.early_inputs = read_early_inputs(*early, *c.problem);
  const Item* tolerance = kernel.find("tolerance");
  if (tolerance == nullptr && reference != nullptr) tolerance = reference->find("tolerance");
  if (tolerance == nullptr) return;
  tolerance->allow({"rtol", "atol"}, "`tolerance`");
  const auto part = [&](const char* key) {
    return tolerance->find(key) != nullptr ? read_amount(point, *tolerance->find(key)) : 0.0;
  };
  c.implementation.tolerance = {part("rtol"), part("atol")};
}

}  // namespace kgauge
