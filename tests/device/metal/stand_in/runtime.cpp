#include "device/metal/stand_in/runtime.h"

#include <iconv.h>

#include <mutex>
#include <set>

#include "base/text.h"

namespace stand_in {
namespace {

// Selectors are registered while statics are being made, and objects may be released while they are destroyed.
struct World {
  std::recursive_mutex mutex;
  std::set<std::string> selectors;
  std::map<std::string, std::function<Word(const Message&)>> classes;
  std::set<Word> class_words;
  std::set<Object*> live;
  std::map<std::string, int> made;
};
World& world() {
  static auto* const all = new World;
  return *all;
}

struct AutoreleasePool;
thread_local std::vector<AutoreleasePool*> pools;

struct AutoreleasePool : Object {
  AutoreleasePool() : Object("NSAutoreleasePool") { pools.push_back(this); }
  ~AutoreleasePool() override {
    require(!pools.empty() && pools.back() == this, "pools must be drained in their own thread, the newest first");
    for (Object* object : objects) live_object(word_of(object)).release();
    pools.pop_back();
  }
  std::vector<Object*> objects;
};

struct ProcessInfo : Object {
  ProcessInfo() : Object("NSProcessInfo") {}
  Word receive(const Message& m) override {
    if (m == "thermalState") return has_quirk("hot") ? 2 : 0;
    return m == "isLowPowerModeEnabled" ? 0 : kNotUnderstood;
  }
  std::array<Word, 3> receive_struct(const Message& m) override {
    if (m != "operatingSystemVersion") return Object::receive_struct(m);
    return {has_quirk("macos14") ? Word{14} : Word{15}, 1, 0};
  }
};

bool is_utf8(std::string text) {
  iconv_t converter = ::iconv_open("UTF-32", "UTF-8");
  std::string wide(4 * text.size() + 4, '\0');
  char* from = text.data();
  char* to = wide.data();
  size_t left = text.size();
  size_t room = wide.size();
  ::iconv(converter, &from, &left, &to, &room);
  ::iconv_close(converter);
  return left == 0;
}

const ClassMethods kPool("NSAutoreleasePool",
                         [](const Message& m) { return m == "alloc" ? word_of(new AutoreleasePool) : kNotUnderstood; });
const ClassMethods kString("NSString", [](const Message& m) -> Word {
  if (m != "stringWithCString:encoding:") return kNotUnderstood;
  const auto* text = reinterpret_cast<const char*>(m.args[0]);
  return is_utf8(text) ? string_word(text) : 0;
});
const ClassMethods kUrl("NSURL", [](const Message& m) {
  return m == "fileURLWithPath:" ? word_of(autoreleased(new Record("NSURL", {}, m.object<String>(0).text)))
                                 : kNotUnderstood;
});
const ClassMethods kProcess("NSProcessInfo", [](const Message& m) {
  return m == "processInfo" ? word_of(autoreleased(new ProcessInfo)) : kNotUnderstood;
});

[[noreturn]] void not_understood(const std::string& kind, const Message& m) {
  violation(fmt::format("{} does not respond to {}", kind, m.name));
}

Word send(Word self, const Message& m) {
  const std::scoped_lock lock(world().mutex);
  if (self == 0) {
    require(m == "release" || m == "retain", "a message was sent to nil, which hides a missing check");
    return 0;
  }
  if (world().class_words.contains(self)) {
    const auto& [name, receive] = *reinterpret_cast<decltype(World::classes)::value_type*>(self);
    const Word answer = receive ? receive(m) : kNotUnderstood;
    if (answer == kNotUnderstood) not_understood(name, m);
    return answer;
  }
  Object& object = live_object(self);
  if (m == "retain") object.retain();
  if (m == "release") object.release();
  if (m == "retain" || m == "release" || m == "init") return self;
  // metal-cpp asks before it sends a selector that older systems lack.
  if (m == "respondsToSelector:") return 1;
  const Word answer = object.receive(m);
  if (answer == kNotUnderstood) not_understood(object.kind(), m);
  return answer;
}

}  // namespace

void violation(const std::string& rule) {
  std::fprintf(stderr, "Metal stand-in: %s\n", rule.c_str());
  std::abort();
}

bool has_quirk(const std::string& word) {
  return kgauge::contains(kgauge::split(kgauge::environment("KGAUGE_STAND_IN"), ','), word);
}

Object& live_object(Word word) {
  const std::scoped_lock lock(world().mutex);
  require(world().live.contains(reinterpret_cast<Object*>(word)),
          "an object is nil, or was used after its last release");
  return *reinterpret_cast<Object*>(word);
}

Object::Object(std::string kind) : kind_(std::move(kind)) {
  const std::scoped_lock lock(world().mutex);
  world().live.insert(this);
  ++world().made[kind_];
}

Object::~Object() { world().live.erase(this); }

void Object::release() {
  if (--references_ == 0) delete this;
}

double Object::receive_real(const Message& message) { not_understood(kind_, message); }
std::array<Word, 3> Object::receive_struct(const Message& message) { not_understood(kind_, message); }

void add_to_pool(Object* object) {
  if (pools.empty())
    violation(fmt::format("{} was autoreleased with no pool in place, and would leak", object->kind()));
  pools.back()->objects.push_back(object);
}

ClassMethods::ClassMethods(const char* name, std::function<Word(const Message&)> receive) {
  world().classes[name] = std::move(receive);
}

std::map<std::string, int> live_objects() {
  const std::scoped_lock lock(world().mutex);
  std::map<std::string, int> counts;
  for (const Object* object : world().live) ++counts[object->kind()];
  return counts;
}

int made_so_far(const std::string& kind) { return world().made[kind]; }

Word Collection::receive(const Message& m) {
  if (m == "count") return items.size();
  if (m == "objectAtIndex:") {
    require(m.args[0] < items.size(), "an index is beyond the end of an array");
    return word_of(items[m.args[0]].get());
  }
  if (m == "objectForKey:") return word_of(values[m.object<String>(0).text].get());
  if (m == "nextObject") return next < items.size() ? word_of(items[next++].get()) : 0;
  if (m != "keyEnumerator") return kNotUnderstood;
  Collection* keys = autoreleased(new Collection);
  keys->items = items;
  return word_of(keys);
}

Word Record::receive(const Message& m) {
  if (m == "name" || m == "localizedDescription") return string_word(text);
  const auto found = numbers.find(m.name);
  return found != numbers.end() ? found->second : kNotUnderstood;
}

}  // namespace stand_in

using stand_in::Word;

// A caller with fewer arguments leaves the others as they happen to be, which no receiver reads.
extern "C" {

const char* sel_registerName(const char* name) { return stand_in::world().selectors.insert(name).first->c_str(); }
void* objc_getProtocol(const char* /*name*/) { return nullptr; }

void* objc_lookUpClass(const char* name) {
  void* entry = &*stand_in::world().classes.try_emplace(name).first;
  stand_in::world().class_words.insert(reinterpret_cast<Word>(entry));
  return entry;
}

Word objc_msgSend(Word self, const char* name, Word a, Word b, Word c, Word d, std::array<Word, 6> stack) {
  return stand_in::send(self, {name, {a, b, c, d}, stack});
}

double objc_msgSend_fpret(Word self, const char* name) {
  const std::scoped_lock lock(stand_in::world().mutex);
  return stand_in::live_object(self).receive_real({name});
}

void objc_msgSend_stret(std::array<Word, 3>* answer, Word self, const char* name) {
  const std::scoped_lock lock(stand_in::world().mutex);
  *answer = stand_in::live_object(self).receive_struct({name});
}
}
