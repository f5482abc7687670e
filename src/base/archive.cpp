#include "base/archive.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace kgauge {

bool Archive::is_null() const { return node_->is_null(); }

bool Archive::has(const char* key) const { return node_->contains(key) && !(*node_)[key].is_null(); }

Strings Archive::keys() const {
  Strings all;
  if (!node_->is_object()) return all;
  for (const auto& entry : node_->items()) all.push_back(entry.key());
  return all;
}

Archive Archive::at(const char* key) {
  static Json none;
  if (!reading_) return {&(*node_)[key], false, key};
  if (!is_null()) object();
  const auto found = node_->find(key);
  return {found != node_->end() ? &*found : &none, true, key};
}

void Archive::object() {
  if (!reading_ && is_null()) *node_ = Json::object();
  if (!node_->is_object()) fail({}, "`{}` is a {}, and must be an object", key_, node_->type_name());
}

size_t Archive::list(size_t size) {
  if (!reading_) *node_ = Json::array_t(size);
  if (!node_->is_array()) fail({}, "`{}` is a {}, and must be a list", key_, node_->type_name());
  return node_->size();
}

Archive Archive::element(size_t index) { return {&(*node_)[index], reading_, key_}; }

void Archive::refuse() const { fail({}, "`{}` is not of the type that `kgauge schema results` gives it", key_); }

void Archive::scalar(bool& value) {
  if (!reading_) *node_ = value;
  if (!node_->is_boolean()) refuse();
  if (reading_) value = *node_;
}

void Archive::scalar(int64_t& value) {
  if (!reading_) *node_ = value;
  if (!node_->is_number()) refuse();
  const double real = *node_;
  // Converting any other number would be undefined.
  if (node_->is_number_float() && !(std::abs(real) < 0x1p63 && real == std::floor(real)))
    fail({}, "`{}` holds {}, which is no count", key_, node_->dump());
  if (reading_) value = *node_;
}

void Archive::scalar(uint64_t& value) {
  if (!reading_) *node_ = value;
  int64_t whole = 0;
  if (!node_->is_number_unsigned()) scalar(whole);
  if (whole < 0) fail({}, "`{}` holds {}, which is no count", key_, node_->dump());
  if (reading_) value = *node_;
}

void Archive::scalar(double& value) {
  if (!reading_) *node_ = value;
  if (!node_->is_number()) refuse();
  if (reading_) value = *node_;
}

void Archive::scalar(std::string& value) {
  if (!reading_) {
    *node_ = value;
    return;
  }
  if (!node_->is_string()) refuse();
  value = node_->get_ref<const std::string&>();
}

void Archive::choice(size_t& index, const Strings& names) {
  std::string name = names.at(index);
  scalar(name);
  index = std::find(names.begin(), names.end(), name) - names.begin();
  if (index == names.size()) fail({}, "'{}' is no {}", name, key_);
}

void Archive::untagged(std::variant<bool, int64_t, double, std::string>& value) {
  if (reading_ && node_->is_boolean()) value = false;
  if (reading_ && node_->is_number()) node_->is_number_integer() ? value = int64_t{0} : value = 0.0;
  if (reading_ && node_->is_string()) value = std::string();
  std::visit([&](auto& held) { scalar(held); }, value);
}

void Archive::amount(const char* key, double& field) {
  (*this)(key, field);
  if (reading_ && field < 0) fail({}, "`{}` is negative", key);
}

void Archive::count(const char* key, double& field) {
  if (!reading_ && field == std::floor(field) && std::abs(field) < 0x1p63)
    return derived(key, static_cast<int64_t>(field));
  amount(key, field);
}

void Archive::count(const char* key, std::optional<double>& field) {
  if (reading_ && has(key)) field.emplace();
  field ? count(key, *field) : (*this)(key, field);
}

void Archive::hexadecimal(const char* key, uint64_t& field) {
  std::string text = fmt::format("{:016x}", field);
  (*this)(key, text);
  if (reading_) field = std::strtoull(text.c_str(), nullptr, 16);
}

std::string packed_by(const Visit& write) {
  Json json;
  Archive archive = Archive::writer(json);
  write(archive);
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

namespace {

void read_tree(const Json& json, const Visit& read) {
  if (json.is_discarded()) fail({}, "the data is damaged");
  Archive archive = Archive::reader(json);
  read(archive);
}

}  // namespace

void unpack_by(std::string_view bytes, const Visit& read) { read_tree(Json::from_cbor(bytes, true, false), read); }

void parse_by(std::string_view text, const Visit& read) { read_tree(Json::parse(text, nullptr, false), read); }

// Compilers' messages may hold bytes that are not UTF-8.
std::string dumped(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string json_by(const Visit& write, int indent) {
  Json json;
  Archive archive = Archive::writer(json);
  write(archive);
  return dumped(json, indent);
}

}  // namespace kgauge
