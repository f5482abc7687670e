// The device, and its libraries, functions and pipelines.
#include "base/files.h"
#include "base/text.h"
#include "device/metal/stand_in/objects.h"

namespace stand_in {
namespace {

using Values = std::map<unsigned long, std::string>;
// MTLDataType, and the size.
const std::map<std::string, std::pair<Word, Word>> kConstantTypes{
    {"bool", {53, 1}}, {"short", {37, 2}}, {"ushort", {41, 2}}, {"int", {29, 4}},
    {"uint", {33, 4}}, {"half", {16, 2}},  {"float", {3, 4}}};

struct CompileOptions : Object {
  CompileOptions() : Object("MTLCompileOptions") {}
  Word receive(const Message& m) override {
    const bool old = has_quirk("macos14");
    if (m == "setLanguageVersion:")
      require(m.args[0] <= (old ? 0x30001 : 0x30002), "this macOS lacks that language version");
    const bool known = m == "setLanguageVersion:" || m == "setFastMathEnabled:" ||
                       (!old && (m == "setMathMode:" || m == "setMathFloatingPointFunctions:"));
    return known ? 0 : kNotUnderstood;
  }
};

// It can be changed and used again. A function takes what it holds at the time.
struct ConstantValues : Object {
  ConstantValues() : Object("MTLFunctionConstantValues") {}
  Word receive(const Message& m) override {
    if (m != "setConstantValue:type:atIndex:") return kNotUnderstood;
    for (const auto& [name, type] : kConstantTypes) {
      if (type.first == m.args[1]) values[m.args[2]].assign(reinterpret_cast<const char*>(m.args[0]), type.second);
    }
    types[m.args[2]] = m.args[1];
    return 0;
  }
  Values values;
  std::map<Word, Word> types;
};

struct Function : Object {
  Function(Program its_program, const std::string& name, bool is_specialised)
      : Object("MTLFunction"), program(std::move(its_program)), specialised(is_specialised) {
    for (int i = 0; i < program.library->count; ++i)
      kernel = program.library->kernels[i].name == name ? &program.library->kernels[i] : kernel;
  }
  Word receive(const Message& m) override {
    if (m == "functionType") return 3;
    if (m != "functionConstantsDictionary") return kNotUnderstood;
    Collection* all = autoreleased(new Collection);
    for (const FunctionConstant& constant : program.constants) {
      all->items.emplace_back(autoreleased(new String(constant.name)));
      all->values[constant.name] =
          autoreleased(new Record("MTLFunctionConstant", {{"index", constant.index},
                                                          {"type", kConstantTypes.at(constant.type).first},
                                                          {"required", constant.required}}));
    }
    return word_of(all);
  }
  Program program;
  const shim::Kernel* kernel = nullptr;
  bool specialised;
};

struct Library : Object {
  Library(std::string its_source, Program its_program)
      : Object("MTLLibrary"), source(std::move(its_source)), program(std::move(its_program)) {}

  Word receive(const Message& m) override {
    if (m == "functionNames") {
      Collection* names = autoreleased(new Collection);
      for (int i = 0; i < program.library->count; ++i)
        names->items.emplace_back(autoreleased(new String(program.library->kernels[i].name)));
      return word_of(names);
    }
    if (m == "newFunctionWithName:") return function_word(program, m, false);
    if (m != "newFunctionWithName:constantValues:error:") return kNotUnderstood;
    ConstantValues& given = m.object<ConstantValues>(1);
    for (const FunctionConstant& constant : program.constants) {
      const bool set = given.types.contains(constant.index);
      if (set ? given.types[constant.index] == kConstantTypes.at(constant.type).first : !constant.required) continue;
      m.give(2, error_of("Constant " + constant.name + " is missing or of another type"));
      return 0;
    }
    return function_word(compile_metal(source, given.values), m, true);
  }

  static Word function_word(Program built, const Message& m, bool specialised) {
    auto* function = new Function(std::move(built), m.object<String>(0).text, specialised);
    if (function->kernel != nullptr) return word_of(function);
    function->release();
    return 0;
  }

  std::string source;
  Program program;
};

Word new_library(const std::string& source, const Message& m, size_t error_place) {
  Program program = compile_metal(source, {});
  const bool built = program.library != nullptr;
  m.give(error_place, error_of(built ? "warning: Metal gives an error object for warnings too" : program.log));
  return built ? word_of(new Library(source, std::move(program))) : 0;
}

struct Reflection : Object {
  explicit Reflection(const shim::Kernel& its_kernel) : Object("MTLComputePipelineReflection"), kernel(its_kernel) {}
  Word receive(const Message& m) override {
    if (m != "bindings") return kNotUnderstood;
    Collection* all = autoreleased(new Collection);
    for (int i = 0; i < kernel.count; ++i) {
      const shim::Parameter& p = kernel.parameters[i];
      if (p.role >= shim::kFirstPosition) continue;
      Record* binding = autoreleased(new Record(
          "MTLBinding", {{"type", p.role}, {"index", p.index}, {"isUsed", 1}, {"access", p.writable}}, p.name));
      if (p.role == shim::kBuffer)
        binding->numbers.insert({{"bufferDataSize", p.size_bytes}, {"bufferDataType", p.data_type}});
      all->items.emplace_back(binding);
    }
    return word_of(all);
  }
  const shim::Kernel& kernel;
};

struct Device : Record {
  Device()
      : Record("MTLDevice",
               {{"hasUnifiedMemory", has_quirk("discrete") ? 0 : 1},
                {"recommendedMaxWorkingSetSize", Word{256} << 20},
                {"maxBufferLength", Word{128} << 20},
                {"maxThreadgroupMemoryLength", kThreadgroupBytes}},
               has_quirk("m2") ? "Apple M2" : "Apple M0, a stand-in") {}

  Word receive(const Message& m) override {
    if (m == "newCommandQueue") return new_queue(*this);
    if (m == "newBufferWithLength:options:") return new_buffer(m);
    if (m == "newLibraryWithSource:options:error:") {
      if (m.args[1] != 0) (void)m.object<CompileOptions>(1);
      const std::string& source = m.object<String>(0).text;
      return new_library(has_quirk("m2") && kgauge::has_text(source, "probe_") ? "#error no probes" : source, m, 2);
    }
    // Here a .metallib is its magic number, and then source.
    if (m == "newLibraryWithURL:error:") {
      const std::string content = kgauge::try_read_file(m.object<Record>(0).text).value_or("");
      return new_library(content.starts_with("MTLB") ? content.substr(4) : "#error Invalid library file", m, 1);
    }
    const bool reflects = m == "newComputePipelineStateWithFunction:options:reflection:error:";
    if (!reflects && m != "newComputePipelineStateWithFunction:error:") return Record::receive(m);
    const Function& function = m.object<Function>(0);
    require(function.specialised || function.program.constants.empty(),
            "a function with constants must be specialised");
    if (reflects && (m.args[1] & 1) != 0) m.give(2, autoreleased(new Reflection(*function.kernel)));
    return word_of(new Pipeline(function.program, *function.kernel));
  }

  std::array<Word, 3> receive_struct(const Message& m) override {
    return m == "maxThreadsPerThreadgroup" ? std::array{kMostThreads, kMostThreads, kMostThreads}
                                           : Object::receive_struct(m);
  }
};

const ClassMethods kOptions("MTLCompileOptions", [](const Message& m) {
  return m == "alloc" ? word_of(new CompileOptions) : kNotUnderstood;
});
const ClassMethods kValues("MTLFunctionConstantValues", [](const Message& m) {
  return m == "alloc" ? word_of(new ConstantValues) : kNotUnderstood;
});

}  // namespace
}  // namespace stand_in

extern "C" {

void* MTLCreateSystemDefaultDevice() { return new stand_in::Device; }

void* MTLCopyAllDevices() {
  auto* all = new stand_in::Collection;
  if (!stand_in::has_quirk("headless")) all->items.emplace_back(stand_in::autoreleased(new stand_in::Device));
  return all;
}

// metal-cpp links these, and kgauge does not call them.
// NOLINTBEGIN(bugprone-reserved-identifier)
void* _NSConcreteStackBlock = nullptr;
void _Block_object_assign() { stand_in::violation("no block is stood in for"); }
void _Block_object_dispose() { stand_in::violation("no block is stood in for"); }
// NOLINTEND(bugprone-reserved-identifier)
void MTLCopyAllDevicesWithObserver() { stand_in::violation("no observer is stood in for"); }
void MTLRemoveDeviceObserver() { stand_in::violation("no observer is stood in for"); }
}
