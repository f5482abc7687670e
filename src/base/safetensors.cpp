// The .safetensors format: a 64-bit length, a JSON object that describes each tensor, then their elements.
#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/tensor_formats.h"

namespace kgauge {
namespace {

// The format's own limit.
constexpr uint64_t kLongestSafetensorsHeaderBytes = 100'000'000;
// A header nests three deep. JSON values are copied and compared recursively, so depth costs stack.
constexpr int kDeepestSafetensorsHeader = 16;

[[noreturn]] void refuse_safetensors_header(const TensorStream& file, std::string_view cause) {
  file.refuse("has a damaged safetensors header: {}; copy or save it again", cause);
}

// A scan of the text, because the JSON library's depth callback takes time quadratic in the number of tensors.
bool json_nests_deeper(std::string_view text, int limit) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size() && depth <= limit; ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string) depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
  }
  return depth > limit;
}

nlohmann::json tensor_entries(const TensorStream& file, const std::string& header) {
  if (json_nests_deeper(header, kDeepestSafetensorsHeader)) refuse_safetensors_header(file, "it nests too deeply");
  nlohmann::json entries = nlohmann::json::parse(header, nullptr, /*allow_exceptions=*/false);
  if (!entries.is_object()) refuse_safetensors_header(file, "it is not valid JSON");
  entries.erase("__metadata__");
  return entries;
}

std::string chosen_tensor_name(const TensorStream& file, const nlohmann::json& entries, const TensorSource& source) {
  if (entries.contains(source.name)) return source.name;
  if (entries.empty()) file.refuse("holds no tensor; save it again");
  if (entries.size() == 1 && source.only_one_will_do) return entries.begin().key();
  Strings names;
  for (const auto& entry : entries.items()) names.push_back(entry.key());
  file.refuse("has no tensor named '{}'; {}", source.name, suggest(source.name, names));
}

std::vector<int64_t> sizes_under(const TensorStream& file, const nlohmann::json& entry, const char* key) {
  const auto is_size = [](const nlohmann::json& item) {
    return item.is_number_unsigned() && item.get<uint64_t>() <= std::numeric_limits<int64_t>::max();
  };
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_size)) {
    refuse_safetensors_header(file, fmt::format("'{}' is not a list of sizes", key));
  }
  return list->get<std::vector<int64_t>>();
}

DType safetensors_type(const TensorStream& file, const nlohmann::json& entry, const std::string& name) {
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) refuse_safetensors_header(file, "'dtype' is not a name");
  const auto& typed = dtype->get_ref<const std::string&>();
  if (const std::optional<DType> type = dtype_spelt(&Spellings::safetensors, typed)) return *type;
  file.refuse("holds '{}' as {}, which kgauge has no dtype for; save it as F32, or its raw bytes as U8", name,
              printable_excerpt(typed));
}

}  // namespace

StoredTensor locate_in_safetensors(const TensorStream& file, const TensorSource& source) {
  const uint64_t header_bytes = file.read_number(0, sizeof(uint64_t));
  if (header_bytes > kLongestSafetensorsHeaderBytes) {
    file.refuse("claims a header of {} bytes, more than safetensors allows; copy or save it again", header_bytes);
  }
  const nlohmann::json entries = tensor_entries(file, file.read(sizeof(uint64_t), header_bytes));
  const std::string name = chosen_tensor_name(file, entries, source);
  const nlohmann::json& entry = entries.at(name);

  StoredTensor stored{.dtype = safetensors_type(file, entry, name), .shape = sizes_under(file, entry, "shape")};
  const auto needed_bytes = static_cast<int64_t>(stored_bytes(file, stored));
  const std::vector<int64_t> span = sizes_under(file, entry, "data_offsets");
  if (span.size() != 2 || span[1] - span[0] != needed_bytes) {
    refuse_safetensors_header(
        file, fmt::format("the offsets of '{}' do not span the {} bytes that its shape needs", name, needed_bytes));
  }
  stored.offset_bytes = sizeof(uint64_t) + header_bytes + static_cast<uint64_t>(span[0]);
  return stored;
}

}  // namespace kgauge
