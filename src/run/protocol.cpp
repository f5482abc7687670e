#include "run/protocol.h"

#include <cstring>
#include <type_traits>

#include "base/cache.h"

namespace kgauge {
namespace {

// Lists the members of each struct that travels. Structured bindings make a forgotten member a compile error.
#define KGAUGE_MEMBERS(Type, ...)               \
  template <typename Archive>                   \
  void members(Archive& archive, Type& value) { \
    auto& [__VA_ARGS__] = value;                \
    archive(__VA_ARGS__);                       \
  }
// NOLINTBEGIN(bugprone-macro-parentheses)
KGAUGE_MEMBERS(Location, a, b)
KGAUGE_MEMBERS(Argument, a, b, c, d, e, f, g)
KGAUGE_MEMBERS(Launch, a, b, c, d, e, f, g, h)
KGAUGE_MEMBERS(Code, a, b, c, d, e, f, g, h, i, j, k)
KGAUGE_MEMBERS(Fill, a, b, c, d, e, f, g)
KGAUGE_MEMBERS(Tensor, a, b, c, d, e, f, g, h)
KGAUGE_MEMBERS(Reference, a, b, c, d, e, f)
KGAUGE_MEMBERS(Constant, a, b, c)
KGAUGE_MEMBERS(Precision, a, b)
KGAUGE_MEMBERS(CaseName, a, b, c, d, e, f, g)
KGAUGE_MEMBERS(DeviceInfo, a, b, c, d, e, f, g, h, i, j, k, l)
KGAUGE_MEMBERS(Clocks, a, b, c, d)
KGAUGE_MEMBERS(Timing, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
KGAUGE_MEMBERS(VerifyOptions, a, b, c)
KGAUGE_MEMBERS(RunOptions, a, b, c, d, e, f)
KGAUGE_MEMBERS(Entrant, a, b, c, d)
KGAUGE_MEMBERS(Heat, a, b, c)
KGAUGE_MEMBERS(HeatRequest, a, b)
KGAUGE_MEMBERS(HeatResult, a, b, c, d)
KGAUGE_MEMBERS(BuildRequest, a)
KGAUGE_MEMBERS(RunRequest, a, b)
KGAUGE_MEMBERS(Opened, a, b)
KGAUGE_MEMBERS(UnitRoof, a, b)
KGAUGE_MEMBERS(Ceilings, a, b, c, d, e, f, g, h, i, j, k, l, m)
KGAUGE_MEMBERS(Roofline, a, b, c, d, e, f)
KGAUGE_MEMBERS(WrongMap, a, b, c, d, e)
KGAUGE_MEMBERS(Probed, a, b)
KGAUGE_MEMBERS(Hosting, a, b)
KGAUGE_MEMBERS(Item, a, b, c, d, e, f, g)
KGAUGE_MEMBERS(Described, a, b, c)
// NOLINTEND(bugprone-macro-parentheses)
#undef KGAUGE_MEMBERS

// Structs with a base cannot be bound that way.
template <typename Archive>
void members(Archive& archive, Case& c) {
  archive(static_cast<CaseName&>(c), c.skip_reason, c.tensors, c.reference, c.codes, c.steps, c.constants, c.precision,
          c.tolerance, c.rotate, c.offload, c.flops, c.bytes, c.notes, c.hosting, c.new_values);
}
template <typename Archive>
void members(Archive& archive, Result& r) {
  archive(static_cast<CaseName&>(r), r.status, r.reason, r.repeat, r.notes, r.checks, r.error, r.timing, r.launches,
          r.flops, r.bytes, r.precision, r.tolerance, r.fill, r.seed, r.verify_ms, r.outputs, r.checksum, r.code_digest,
          r.offload, r.roofline, r.wrong_map);
}

// Walks a value, to write it or to read it.
template <bool kReading>
class Archive {
 public:
  explicit Archive(std::string& bytes) : bytes_(bytes) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (visit(values), ...);
  }

 private:
  void raw(void* data, size_t size) {
    if constexpr (kReading) {
      if (size > bytes_.size() - at_) throw std::out_of_range("a short message");
      std::memcpy(data, bytes_.data() + at_, size);
      at_ += size;
    } else {
      bytes_.append(static_cast<const char*>(data), size);
    }
  }

  template <typename T>
  void visit(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      raw(&value, sizeof(value));
    } else if constexpr (requires { value.resize(0); }) {
      size_t size = value.size();
      visit(size);
      if (kReading && size > bytes_.size()) throw std::out_of_range("a short message");
      value.resize(size);
      for (auto& element : value) visit(element);
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else if constexpr (requires { value.has_value(); }) {
      bool present = value.has_value();
      visit(present);
      if (present) visit(kReading ? value.emplace() : *value);
    } else if constexpr (requires { value.valueless_by_exception(); }) {
      size_t index = value.index();
      visit(index);
      if (kReading) choose(value, index);
      std::visit(*this, value);
    } else {
      members(*this, value);
    }
  }

  template <size_t kIndex = 0, typename Variant>
  static void choose(Variant& value, size_t index) {
    if constexpr (kIndex == std::variant_size_v<Variant>) {
      throw std::out_of_range("an unknown message");
    } else if (index == kIndex) {
      value.template emplace<kIndex>();
    } else {
      choose<kIndex + 1>(value, index);
    }
  }

  std::string& bytes_;
  size_t at_ = 0;
};

}  // namespace

std::string encode_message(const Message& message) {
  std::string bytes;
  Archive<false>{bytes}(const_cast<Message&>(message));  // a writing archive changes nothing
  // Enums and lengths are read as they stand, so damage must be noticed before any is believed.
  std::string line = digest({bytes}) + " ";
  for (const char byte : bytes) {
    if (byte == '\n' || byte == '\\') line.push_back('\\');
    line.push_back(byte == '\n' ? 'n' : byte);
  }
  return line;
}

std::optional<Message> decode_message(const std::string& line) {
  const size_t space = line.find(' ');
  if (space == std::string::npos) return std::nullopt;
  std::string bytes;
  for (size_t at = space + 1; at < line.size(); ++at) {
    const bool escaped = line[at] == '\\' && at + 1 < line.size();
    at += escaped ? 1 : 0;
    bytes.push_back(escaped && line[at] == 'n' ? '\n' : line[at]);
  }
  if (line.substr(0, space) != digest({bytes})) return std::nullopt;
  try {
    Message message;
    Archive<true>{bytes}(message);
    return message;
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

}  // namespace kgauge
