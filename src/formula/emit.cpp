#include "formula/emit.h"

#include "base/embedded.h"
#include "formula/expression_code.h"
#include "formula/portable/stage.h"

namespace kgauge {
namespace {

// A CUDA kernel's parameters end at 4 KiB.
constexpr size_t kMostWords = (4096 - sizeof(kg::Job)) / sizeof(int64_t) - 1;

class StageWriter {
 public:
  StageWriter(const Plan& plan, size_t index, const Binding& binding)
      : plan_(plan), index_(index), stage_(plan.stages[index]), binding_(binding), code_(plan, index, binding) {}

  StageCode write() {
    if (stage_.contraction) {
      write_contraction(*stage_.contraction);
    } else if (stage_.value.kind == Node::Kind::Reduce) {
      write_reduction();
    } else {
      const std::string indices = unpack("at", stage_.indices);
      routine("map", indices + store(code_.value(stage_.value)));
    }
    if (code_.words().size() > kMostWords) {
      fail(plan_.formula.where.at_line(stage_.line),
           "this statement is too long; name parts of it in statements of their own");
    }
    return {fmt::format("using Job{} = kg::JobWith<{}>;\n{}", index_, code_.words().size(), text_), code_.words()};
  }

 private:
  // The body runs once for each item, whose number is `at`.
  void routine(std::string_view part, const std::string& body) {
    text_ += fmt::format(
        "KG_FUNCTION void {0}_body(const Job{1}& p, kg::Range range) {{\n"
        "  const kg::Rounding r = p.job.rounding, tight = kg::tightened(r), whole{{}};\n"
        "  for (kg::i64 item = range.first; item < range.last; item += range.step) {{\n"
        "    kg::i64 at = item;\n"
        "    {2}\n"
        "  }}\n"
        "}}\n"
        "KG_ROUTINE({0}, Job{1}, {0}_body)\n",
        routine_name(index_, part), index_, body);
  }

  // Declares the indices' variables from one flattened index, which is used up.
  std::string unpack(const std::string& flat, const std::vector<int>& indices) {
    std::string code;
    for (size_t i = indices.size(); i-- > 0;) {
      const Window window = window_of(plan_, binding_.tile, stage_, indices[i]);
      const std::string start = code_.word(window.start, fmt::format("start {}", indices[i]));
      const std::string coordinate =
          i == 0 ? flat
                 : fmt::format("kg::peel({}, {})", flat, code_.word(window.count, fmt::format("count {}", indices[i])));
      code += fmt::format("const kg::i64 {} = {} + {}; ", ExpressionCode::variable(indices[i]), start, coordinate);
    }
    return code;
  }

  std::string store(const std::string& value) {
    std::vector<Node> subscripts;
    for (const int id : stage_.indices) subscripts.push_back({.kind = Node::Kind::Index, .id = id});
    return fmt::format("{} = kg::stored({});", code_.element(stage_.target, subscripts), value);
  }

  void write_reduction() {
    const std::string partials = fmt::format("(({}*)p.job.partials)", ExpressionCode::accumulator_type(stage_.value));
    const std::string indices = unpack("at", stage_.indices);
    const std::string finish = store(fmt::format("sum.finish({})", ExpressionCode::rounding(stage_.value)));
    routine(
        "reduce",
        fmt::format(
            "const kg::i64 split = kg::peel(at, p.job.splits); {}{}\n    if (p.job.splits > 1) {}[item] = sum; else {}",
            indices, code_.accumulate(stage_.value, true), partials, finish));
    routine("merge", fmt::format("auto sum = {0}[item * p.job.splits]; for (kg::i64 s = 1; s < p.job.splits; ++s) "
                                 "sum.merge({0}[item * p.job.splits + s]); {1}{2}",
                                 partials, indices, finish));
  }

  // Declares the variables of one element of a block of matrices: `minor` moves fastest, then `major`, then the batch.
  std::string unpack_matrix(const Contraction& product, std::string_view major, std::string_view minor) {
    const std::map<std::string_view, const std::vector<int>*> groups{{"rows", &product.rows},
                                                                     {"columns", &product.columns},
                                                                     {"depth", &stage_.value.over},
                                                                     {"batch", &product.batch}};
    std::string code;
    for (const std::string_view name : {minor, major, std::string_view("batch")}) {
      if (groups.at(name)->empty()) continue;
      code += fmt::format("kg::i64 {0} = p.job.{0}.start + kg::peel(at, p.job.{0}.count); ", name);
      code += unpack(std::string(name), *groups.at(name));
    }
    return code;
  }

  void write_contraction(const Contraction& product) {
    std::string indices = unpack_matrix(product, "rows", "depth");
    routine("left", indices + fmt::format("kg::pack(p.job.planes, item, {} ? kg::exact(0) : {});",
                                          code_.is_lost(stage_.value), code_.bounded(product.left)));
    indices = unpack_matrix(product, "depth", "columns");
    routine("right", indices + fmt::format("kg::pack(p.job.planes, item, {});", code_.bounded(product.right)));
    indices = unpack_matrix(product, "rows", "columns");
    routine("unpack", indices + store(stage_.value.number == Number::Integer ? "kg::i64(p.job.planes.values[item])"
                                                                             : "kg::unpack(p.job, item, r).finish(r)"));
  }

  const Plan& plan_;
  size_t index_;
  const Stage& stage_;
  const Binding& binding_;
  ExpressionCode code_;
  std::string text_;
};

}  // namespace

std::string routine_name(size_t stage, std::string_view part) { return fmt::format("stage{}_{}", stage, part); }

StageCode emit_stage(const Plan& plan, size_t stage, const Binding& binding) {
  return StageWriter(plan, stage, binding).write();
}

std::string emit_source(const Plan& plan) {
  std::string text = "#include \"formula/portable/stage.h\"\n";
  for (const FormulaTensor& tensor : plan.formula.tensors) {
    if (kg::is_block(tensor.dtype)) text += "#include \"base/portable/blocks.h\"\n";
  }
  const Binding unbound{.addresses = std::vector<uintptr_t>(plan.formula.tensors.size())};
  for (size_t stage = 0; stage < plan.stages.size(); ++stage) text += emit_stage(plan, stage, unbound).text;
  return with_embedded_headers(text);
}

void fail_on_subscript(const Plan& plan, uint64_t fault) {
  const auto site = ExpressionCode::Site::unpacked(static_cast<uint32_t>(fault >> 32));
  const FormulaTensor& tensor = plan.formula.tensors.at(site.tensor);
  throw OutsideDomain(
      plan.formula.where.at_line(plan.stages.at(site.stage).line),
      fmt::format(
          "subscript {} of {}{} reaches {}; guard it with where(..), or give the tensor that holds the indices a fill "
          "such as integers(0, {})",
          site.dim + 1, tensor.name, format_shape(tensor.shape), static_cast<int32_t>(fault),
          tensor.shape.at(site.dim)));
}

}  // namespace kgauge
