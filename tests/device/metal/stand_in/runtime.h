// A stand-in for the Objective-C runtime, for x86-64 Linux. A broken rule ends the process, as Metal's validation does.
#pragma once

#include <fmt/format.h>

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace stand_in {

using Word = uintptr_t;
constexpr Word kNotUnderstood = ~Word{0};

[[noreturn]] void violation(const std::string& rule);
inline void require(bool holds, const char* rule) {
  if (!holds) violation(rule);
}
// Whether KGAUGE_STAND_IN holds this word: the ways in which a test makes the device misbehave.
bool has_quirk(const std::string& word);

class Object;
// Fails on a pointer to anything but a live object.
Object& live_object(Word word);

// The first four arguments come in registers. The rest, and structs of more than 16 bytes, come on the stack.
struct Message {
  std::string_view name;
  std::array<Word, 4> args;
  std::array<Word, 6> stack;

  bool operator==(std::string_view other) const { return name == other; }
  template <typename T>
  [[nodiscard]] T& object(size_t i) const {
    auto* found = dynamic_cast<T*>(&live_object(args.at(i)));
    if (found == nullptr) violation(fmt::format("argument {} of {} is of the wrong class", i, name));
    return *found;
  }
  template <typename T>
  void give(size_t i, T* value) const {
    if (args.at(i) != 0) *reinterpret_cast<T**>(args.at(i)) = value;
  }
};

// It starts with one reference, which is its maker's.
class Object {
 public:
  explicit Object(std::string kind);
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  virtual Word receive(const Message& /*message*/) { return kNotUnderstood; }
  virtual double receive_real(const Message& message);
  virtual std::array<Word, 3> receive_struct(const Message& message);

  void retain() { ++references_; }
  void release();
  [[nodiscard]] const std::string& kind() const { return kind_; }

 private:
  std::string kind_;
  int references_ = 1;
};

// Hands the maker's reference to this thread's pool.
void add_to_pool(Object* object);
template <typename T>
T* autoreleased(T* object) {
  add_to_pool(object);
  return object;
}
inline Word word_of(const Object* object) { return reinterpret_cast<Word>(object); }

// One reference, held from C++.
template <typename T>
class Held {
 public:
  Held(T* object = nullptr) : object_(object) {
    if (object_ != nullptr) object_->retain();
  }
  Held(const Held& other) : Held(other.object_) {}
  Held& operator=(Held other) {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Held() {
    if (object_ != nullptr) object_->release();
  }
  T* operator->() const { return object_; }
  [[nodiscard]] T* get() const { return object_; }

 private:
  T* object_;
};

// What a class answers. They register themselves as statics.
struct ClassMethods {
  ClassMethods(const char* name, std::function<Word(const Message&)> receive);
};

// How many objects of each kind are alive, and how many have ever been made.
std::map<std::string, int> live_objects();
int made_so_far(const std::string& kind);

struct String : Object {
  explicit String(std::string its_text) : Object("NSString"), text(std::move(its_text)) {}
  Word receive(const Message& m) override {
    return m == "UTF8String" ? reinterpret_cast<Word>(text.c_str()) : kNotUnderstood;
  }
  std::string text;
};
inline Word string_word(const std::string& text) { return word_of(autoreleased(new String(text))); }

// An array, a dictionary whose keys these are, and an enumerator of them, in one.
struct Collection : Object {
  Collection() : Object("NSArray") {}
  Word receive(const Message& m) override;
  std::vector<Held<Object>> items;
  std::map<std::string, Held<Object>> values;
  size_t next = 0;
};

// Answers from a table.
struct Record : Object {
  Record(const char* kind, std::map<std::string, Word, std::less<>> its_numbers, std::string its_text = "")
      : Object(kind), numbers(std::move(its_numbers)), text(std::move(its_text)) {}
  Word receive(const Message& m) override;
  std::map<std::string, Word, std::less<>> numbers;
  std::string text;  // its name or its description
};
inline Record* error_of(const std::string& text, Word code = 3) {
  return autoreleased(new Record("NSError", {{"code", code}}, text));
}

}  // namespace stand_in
