// The one serialisation. A type lists its fields once, and that list both writes and reads them: as JSON for files and
// the journal, and as CBOR for the wire.
#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "base/error.h"
#include "base/text.h"

namespace kgauge {

using Json = nlohmann::ordered_json;

// An enum that has names_of() is saved by name, and any other by number.
template <typename Enum>
std::string name_of(Enum value) {
  return names_of(value).at(static_cast<size_t>(value));
}

// One node of a tree that is being written or read. In reading, an absent or null key leaves its field as it is, an
// unknown key is passed over, and a value of the wrong type is an Error.
class Archive {
 public:
  static Archive writer(Json& json) { return {&json, false, "the document"}; }
  static Archive reader(const Json& json) { return {const_cast<Json*>(&json), true, "the document"}; }

  [[nodiscard]] bool reading() const { return reading_; }
  [[nodiscard]] bool has(const char* key) const;
  // This node's keys, in reading.
  [[nodiscard]] Strings keys() const;
  // In writing, it is valid until another key is added here.
  [[nodiscard]] Archive at(const char* key);

  template <typename T>
  void operator()(const char* key, T& field) {
    at(key).visit(field);
  }
  // The key is left out while the field has its default.
  template <typename T>
  void unless_default(const char* key, T& field) {
    if (reading_ || !(field == T{})) (*this)(key, field);
  }
  // The key is null while the field has its default.
  template <typename T>
  void null_if_default(const char* key, T& field) {
    if (Archive child = at(key); reading_ || !(field == T{})) child.visit(field);
  }
  // For readers of the file alone: it follows from other fields.
  template <typename T>
  void derived(const char* key, T value) {
    if (!reading_) (*this)(key, value);
  }
  void negated(const char* key, bool& field) {
    bool opposite = !field;
    (*this)(key, opposite);
    if (reading_) field = !opposite;
  }
  // A rate or a time. It cannot be negative.
  void amount(const char* key, double& field);
  // The same for operations and bytes, which are written as integers where they are whole.
  void count(const char* key, double& field);
  void count(const char* key, std::optional<double>& field);
  void hexadecimal(const char* key, uint64_t& field);

  // `names` are the fields' keys, with commas between them.
  template <typename... Fields>
  void all(const char* names, Fields&... fields) {
    const Strings keys = words_in(names, ", ");
    size_t next = 0;
    ((*this)(keys[next++].c_str(), fields), ...);
  }

  // The same, without those that have their default.
  template <typename... Fields>
  void those_set(const char* names, Fields&... fields) {
    const Strings keys = words_in(names, ", ");
    size_t next = 0;
    (unless_default(keys[next++].c_str(), fields), ...);
  }

  template <typename T>
  void visit(T& value) {
    if (reading_ && is_null()) return;
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double> || std::is_same_v<T, std::string> ||
                  std::is_same_v<T, int64_t> || std::is_same_v<T, uint64_t>) {
      scalar(value);
    } else if constexpr (requires { names_of(value); }) {
      auto index = static_cast<size_t>(value);
      const auto names = names_of(value);
      choice(index, Strings(names.begin(), names.end()));
      if (reading_) value = static_cast<T>(index);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      auto wide = static_cast<int64_t>(value);
      scalar(wide);
      if (reading_) value = static_cast<T>(wide);
    } else if constexpr (requires { value.has_value(); }) {
      if (reading_) value.emplace();
      if (value) visit(*value);
    } else if constexpr (requires { value.begin(); }) {
      const size_t size = list(value.size());
      if constexpr (requires { value.resize(0); }) value.resize(size);
      if (value.size() != size) refuse();
      for (size_t i = 0; i < size; ++i) element(i).visit(value[i]);
    } else if constexpr (requires { value.second; }) {
      if (list(2) != 2) refuse();
      element(0).visit(value.first);
      element(1).visit(value.second);
    } else if constexpr (requires { value.valueless_by_exception(); }) {
      size_t index = value.index();
      (*this)("kind", index);
      if (reading_) emplace_at(index, value);
      std::visit([&](auto& held) { (*this)("value", held); }, value);
    } else {
      object();
      fields(*this, value);
    }
  }

  // A plain JSON value, with no tag for its kind.
  void untagged(std::variant<bool, int64_t, double, std::string>& value);
  // Makes this node an object, even one with no key; or requires that it be one.
  void object();
  // The same for a list. Returns its length.
  size_t list(size_t size);
  [[nodiscard]] Archive element(size_t index);
  [[noreturn]] void refuse() const;

 private:
  Archive(Json* node, bool reading, const char* key) : node_(node), reading_(reading), key_(key) {}
  [[nodiscard]] bool is_null() const;
  void scalar(bool& value);
  void scalar(int64_t& value);
  void scalar(uint64_t& value);
  void scalar(double& value);
  void scalar(std::string& value);
  void choice(size_t& index, const Strings& names);

  template <size_t kIndex = 0, typename Variant>
  void emplace_at(size_t index, Variant& value) const {
    if constexpr (kIndex == std::variant_size_v<Variant>) {
      refuse();
    } else if (index == kIndex) {
      value.template emplace<kIndex>();
    } else {
      emplace_at<kIndex + 1>(index, value);
    }
  }

  Json* node_;
  bool reading_;
  const char* key_;  // for messages
};

// For a struct whose keys are its members' names. The binding makes a forgotten member a compile error.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KGAUGE_FIELDS(Type, ...)                   \
  template <typename AnyArchive>                   \
  void fields(AnyArchive& archive, Type& object) { \
    auto& [__VA_ARGS__] = object;                  \
    archive.all(#__VA_ARGS__, __VA_ARGS__);        \
  }
// NOLINTEND(bugprone-macro-parentheses)

KGAUGE_FIELDS(Location, file, line)

using Visit = std::function<void(Archive&)>;

// CBOR, which keeps every byte of a path and every bit of a number.
std::string packed_by(const Visit& write);
// Fails if the bytes are damaged.
void unpack_by(std::string_view bytes, const Visit& read);
// One line of JSON, with its newline, unless it is indented.
std::string dumped(const Json& json, int indent = -1);
std::string json_by(const Visit& write, int indent = -1);
// Fails if the text is damaged.
void parse_by(std::string_view text, const Visit& read);

// Writing changes nothing.
template <typename T>
Visit visitor_of(const T& value) {
  return [&value](Archive& archive) { archive.visit(const_cast<T&>(value)); };
}

template <typename T>
std::string packed(const T& value) {
  return packed_by(visitor_of(value));
}

template <typename T>
T unpacked(std::string_view bytes) {
  T value{};
  unpack_by(bytes, [&](Archive& archive) { archive.visit(value); });
  return value;
}

template <typename T>
T parsed(std::string_view json) {
  T value{};
  parse_by(json, [&](Archive& archive) { archive.visit(value); });
  return value;
}

}  // namespace kgauge
