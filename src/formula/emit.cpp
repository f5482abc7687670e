#include "formula/emit.h"

#include "base/embedded.h"
#include "formula/expression_code.h"
#include "formula/operations.h"
#include "formula/portable/stage.h"
#include "formula/traits.h"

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
    } else if (stage_.scan) {
      write_scan(*stage_.scan);
    } else if (stage_.value.kind == Node::Kind::Reduce) {
      write_reduction();
    } else if (stage_.value.kind == Node::Kind::Scatter) {
      write_scatter();
    } else if (stage_.value.kind == Node::Kind::Transform) {
      stage_.value.name.ends_with("fft") ? write_fft() : write_sort();
    } else {
      write_map();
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
  std::string unpack(const std::string& flat, std::vector<int> indices) {
    std::erase(indices, stage_.recurrence.index);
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

  static std::string declare(int index, const std::string& value) {
    return fmt::format("const kg::i64 {} = {}; ", ExpressionCode::variable(index), value);
  }

  std::string store(const std::string& value) {
    std::vector<Node> subscripts = index_nodes(stage_.indices);
    const std::string element = code_.element(stage_.target, subscripts);
    const Recurrence& recurrence = stage_.recurrence;
    const FormulaTensor& tensor = plan_.formula.tensors[stage_.target];
    if (!recurrence.walks || tensor.lag == 0 || tensor.number != Number::Real)
      return fmt::format("{} = kg::stored({});", element, value);
    const std::string step = ExpressionCode::variable(recurrence.index);
    const std::string before =
        recurrence.backwards ? fmt::format("{} - {}", code_.word(tensor.shape[tensor.step_dim] - 1), step) : step;
    subscripts[tensor.step_dim] =
        make_call(recurrence.backwards ? "+" : "-", {index_node(recurrence.index), integer_node(1)}, {});
    return fmt::format(
        "{{ const kg::Bounded now = {0}; {1} = p.job.is_sparse || {2} < kg::kStepsBeforeWalk ? now : "
        "kg::as_random_walk(now, {3}, {2}, kg::larger(kg::larger(r.unit, r.sum_unit), {4})); }}",
        value, element, before, code_.element(stage_.target, subscripts),
        code_.real_word(traits_of(plan_.formula).coarsest_rounding));
  }

  void write_map() {
    std::string code = unpack("at", stage_.indices);
    if (const Recurrence& recurrence = stage_.recurrence; recurrence.id >= 0) {
      code += "for (kg::i64 step = 0; step < p.job.steps.count; ++step) ";
      code += "{ " + declare(recurrence.index, recurrence.backwards ? "p.job.steps.start + p.job.steps.count - 1 - step"
                                                                    : "p.job.steps.start + step");
      return routine("map", code + store(code_.value(stage_.value)) + " }");
    }
    routine("map", code + store(code_.value(stage_.value)));
  }

  [[nodiscard]] std::string partials() const {
    return fmt::format("(({}*)p.job.partials)", ExpressionCode::accumulator_type(stage_.value));
  }

  void write_reduction() {
    std::string indices = unpack("at", stage_.indices);
    if (stage_.recurrence.id >= 0) indices += declare(stage_.recurrence.index, "p.job.steps.start");
    const std::string finish = store(ExpressionCode::finish(stage_.value));
    routine(
        "reduce",
        fmt::format(
            "const kg::i64 split = kg::peel(at, p.job.splits); {}{}\n    if (p.job.splits > 1) {}[item] = sum; else {}",
            indices, code_.accumulate(stage_.value, true), partials(), finish));
    routine("merge", fmt::format("auto sum = {0}[item * p.job.splits]; for (kg::i64 s = 1; s < p.job.splits; ++s) "
                                 "sum.merge({0}[item * p.job.splits + s]); {1}{2}",
                                 partials(), indices, finish));
  }

  // Results and terms are numbered from the end at which the scan starts.
  void write_scan(const Scan& scan) {
    std::vector<int> rows = stage_.indices;
    std::erase(rows, scan.along);
    const int over = scan.reduction.over[0];
    const int64_t results = plan_.formula.indices[scan.along].extent, terms = plan_.formula.indices[over].extent;
    const std::string start = fmt::format(
        "const kg::i64 split = kg::peel(at, p.job.splits), results = {}, terms = {}, lead = {}; {}"
        "const auto taken_by = [&](kg::i64 n) {{ return n < 0 ? 0 : kg::smaller(kg::larger<kg::i64>(n + lead, 0), "
        "terms); }}; "
        "const kg::i64 part = (results + p.job.splits - 1) / p.job.splits, first = part * split; "
        "kg::i64 taken = taken_by(first - 1); {} sum; ",
        code_.word(results), code_.word(terms),
        code_.word(scan.backwards ? terms - results + 1 - scan.shift : scan.shift), unpack("at", rows),
        ExpressionCode::accumulator_type(stage_.value));
    const std::string loop = fmt::format(
        "for (kg::i64 n = first; n < kg::smaller(first + part, results); ++n) {{ "
        "for (; taken < taken_by(n); ++taken) {{ {} if (!{}) {} }} ",
        declare(over, scan.backwards ? "terms - 1 - taken" : "taken"), code_.is_lost(scan.reduction),
        code_.take(scan.reduction));
    routine("reduce", fmt::format("{}{}}} {}[item] = sum;", start, loop, partials()));
    routine("carry", fmt::format("{1} sum; for (kg::i64 s = item * p.job.splits; s < (item + 1) * p.job.splits; ++s) "
                                 "{{ const auto own = {0}[s]; {0}[s] = sum; sum.merge(own); }}",
                                 partials(), ExpressionCode::accumulator_type(stage_.value)));
    routine("scan", fmt::format("{}if (p.job.splits > 1) sum = {}[item]; {}{}{} }}", start, partials(), loop,
                                declare(scan.along, scan.backwards ? "results - 1 - n" : "n"),
                                store(ExpressionCode::finish(stage_.value))));
  }

  void write_scatter() {
    const Node& node = stage_.value;
    const auto of_its_kind = [&](size_t arg) {
      return node.number == Number::Integer ? code_.value(node.args[arg]) : code_.bounded(node.args[arg]);
    };
    Strings subscripts;
    for (size_t dim = 0; dim < stage_.indices.size(); ++dim) {
      const std::string index = code_.value(node.args[Node::kSubscripts + dim]);
      subscripts.push_back(fmt::format("kg::subscript({}, {})", index, code_.extent_and_site(stage_.target, dim)));
    }
    routine("scatter",
            fmt::format("{}if ({}) continue; const kg::Bounded holds = kg::not_equal({}, kg::exact(0)); "
                        "if (holds.v == 0 && holds.e == 0) continue; const kg::Subscript subscripts[] = {{{}}}; "
                        "kg::scatter(p.job, subscripts, {}, holds, {});",
                        unpack("at", node.over), code_.is_lost(node), code_.bounded(node.args[Node::kCondition]),
                        join(subscripts, ", "), subscripts.size(), of_its_kind(Node::kTerm)));
    const std::string indices = unpack("at", stage_.indices);
    routine("gather", indices + store(fmt::format("kg::gathered(((kg::Bucket*)p.job.partials)[item], {}, {})",
                                                  of_its_kind(Node::kBefore), ExpressionCode::rounding(node))));
  }

  std::string unpack_terms() {
    std::vector<int> indices = free_indices(stage_.value);
    append(indices, stage_.value.over);
    return unpack("at", indices);
  }

  void write_sort() {
    const Node& node = stage_.value;
    const bool finds_index = node.name.starts_with("arg");
    std::string keys = unpack_terms();
    keys +=
        fmt::format("((kg::SortEntry*)p.job.pass.from)[item] = {{{} ? ~0ULL : {}, {}}}; ", code_.is_lost(node),
                    code_.sort_key(node.args[0], node.name.ends_with("topk")), ExpressionCode::variable(node.over[0]));
    if (!finds_index)
      keys += fmt::format("((kg::Bounded*)p.job.pass.table)[item] = kg::stored({});", code_.value(node.args[0]));
    routine("keys", keys);
    routine("pass", "kg::merge_runs(p.job.pass, item);");
    const std::string indices = unpack("at", stage_.indices);
    routine("unpack",
            indices + store(finds_index ? "kg::sorted_index(p.job.pass, item)" : "kg::sorted_value(p.job.pass, item)"));
  }

  void write_fft() {
    const Node& node = stage_.value;
    const bool inverse = node.name == "ifft";
    std::string indices = unpack_terms();
    routine("keys", fmt::format("{}((kg::Bin*)p.job.pass.from)[item] = {} ? kg::Bin{{}} : kg::as_bin({}, {});", indices,
                                code_.is_lost(node), code_.bounded(node.args[0]), code_.bounded(node.args[1])));
    routine("twiddle", fmt::format("kg::set_twiddle(p.job.pass, item, {});", inverse));
    routine("pass", "kg::fft_pass(p.job.pass, item, r);");
    indices = unpack("at", stage_.indices);
    routine("unpack", indices + store(fmt::format("kg::fft_result(p.job.pass, item, {}, r)", inverse)));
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
  for (const Stage& stage : plan.stages) {
    if (stage.value.kind == Node::Kind::Scatter) text += "#include \"formula/portable/scatter.h\"\n";
    if (stage.value.kind == Node::Kind::Transform) text += "#include \"formula/portable/transforms.h\"\n";
  }
  const Binding unbound{.addresses = std::vector<uintptr_t>(plan.formula.tensors.size())};
  for (size_t stage = 0; stage < plan.stages.size(); ++stage) text += emit_stage(plan, stage, unbound).text;
  return with_embedded_headers(text);
}

void fail_on_subscript(const Plan& plan, uint64_t fault) {
  const auto site = ExpressionCode::Site::unpacked(static_cast<uint32_t>(fault >> 32));
  const FormulaTensor& tensor = plan.formula.tensors.at(site.tensor);
  const Location where = plan.formula.where.at_line(plan.stages.at(site.stage).line);
  const auto reached = static_cast<int32_t>(fault);
  if (static_cast<int>(site.dim) == tensor.step_dim && reached < 0) {
    throw OutsideDomain(
        where,
        fmt::format("'{0}' is read at step {1}, before the first; give it a start, as in where(t > 0, {0}[t - 1], 0)",
                    tensor.name, reached));
  }
  if (tensor.name.ends_with("[..]")) {
    throw OutsideDomain(where, fmt::format("result {} of {} is asked for, and it has {}; ask for fewer", reached,
                                           tensor.name, tensor.shape.at(site.dim)));
  }
  throw OutsideDomain(
      where,
      fmt::format(
          "subscript {} of {}{} reaches {}; guard it with where(..), or give the tensor that holds the indices a fill "
          "such as integers(0, {})",
          site.dim + 1, tensor.name, format_shape(tensor.shape), reached, tensor.shape.at(site.dim)));
}

}  // namespace kgauge
