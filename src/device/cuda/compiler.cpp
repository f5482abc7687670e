#include "device/cuda/compiler.h"

#include <algorithm>
#include <array>

#include "base/cache.h"
#include "base/embedded.h"
#include "base/process.h"
#include "device/build/includes.h"
#include "device/build/toolchain.h"
#include "device/build/torch.h"
#include "device/cuda/machine_code.h"
#include "device/cuda/nvrtc.h"
#include "device/cuda/toolkit.h"
#include "device/host_code.h"

namespace kgauge {
namespace {

constexpr const char* kHowToGetNvcc = "run: pip install 'kgauge[nvcc]', or put a CUDA toolkit's on PATH";

// From Hopper on, the "a" targets hold the instructions that kernel authors come for, such as wgmma.
std::string architecture(const CudaTarget& target) {
  return fmt::format("{}{}", target.capability, target.capability >= 90 ? "a" : "");
}

bool has_flag(const Code& code, std::initializer_list<std::string_view> prefixes) {
  for (const std::string& flag : code.flags) {
    if (std::any_of(prefixes.begin(), prefixes.end(), [&](std::string_view p) { return flag.starts_with(p); }))
      return true;
  }
  return false;
}

// The user's flags, after the defaults that they do not replace.
Strings cuda_flags(const Code& code, const CudaTarget& target, const std::string& architecture_flag) {
  Strings flags;
  if (!has_flag(code, {"-arch", "--gpu-architecture", "-gencode", "--generate-code"}))
    flags.push_back(architecture_flag);
  if (!has_flag(code, {"-std", "--std"})) flags.emplace_back("-std=c++20");
  if ((target.line_info || code.explained) && !has_flag(code, {"-lineinfo", "--generate-line-info", "-G"}))
    flags.emplace_back("-lineinfo");
  const auto is_verbose = [](const std::string& flag) {
    const Strings parts = words_in(flag, "=, ");
    return contains(parts, "-v") || contains(parts, "--verbose");
  };
  if (std::none_of(code.flags.begin(), code.flags.end(), is_verbose)) flags.emplace_back("--ptxas-options=-v");
  append(flags, code.flags);
  return flags;
}

// A listing that lacked its disassembler must not outlive that lack.
std::string listing_key(const Code& code) { return code.explained ? nvdisasm_program() : ""; }

Listing listing_of(const BuildFolder& folder, const std::string& cubin) {
  if (!folder.code().explained) return {};
  return disassemble_cubin(cubin, [&](const std::string& path) {
    const std::string file = folder.users_file(path);
    return is_toolkit_file(file) ? "" : file;
  });
}

// These headers take longer to compile than most kernels, so each is included only if a {T} needs it.
std::string narrow_type_headers(const Code& code, std::string generated) {
  generated += code.prelude + join(code.flags, " ");
  for (const auto& define : code.defines) generated += define.second;
  std::string headers;
  if (has_text(generated, "__half")) headers += "#include <cuda_fp16.h>\n";
  if (has_text(generated, "__nv_bfloat16")) headers += "#include <cuda_bf16.h>\n";
  if (has_text(generated, "__nv_fp8")) headers += "#include <cuda_fp8.h>\n";
  return headers;
}

Strings entries_of(const Code& code) {
  Strings entries;
  for (const Launch& launch : code.launches) entries.push_back(launch.entry);
  return entries;
}

// `with_addresses` instantiates each kernel and leaves its symbol in the PTX, which is how nvcc is made to tell it.
std::string kernel_unit(const Source& source, const Code& code, bool with_addresses) {
  std::string unit = source.unit(narrow_type_headers(code, join(entries_of(code), " ")) +
                                 embedded_source("device/cuda/kernels/signature.h"));
  for (size_t i = 0; i < code.launches.size(); ++i) {
    const Launch& launch = code.launches[i];
    unit += line_directive(launch.entry_where);
    unit += fmt::format("extern \"C\" {{ __device__ kgauge::signature::Of<decltype(&{})> kgauge_signature{}; ",
                        launch.entry, i);
    if (with_addresses)
      unit += fmt::format("__device__ const void* kgauge_entry{} = (const void*)&{}; ", i, launch.entry);
    unit += "}\n";
  }
  return unit;
}

std::string symbol_in_ptx(const std::string& ptx, size_t launch, const Code& code) {
  const std::string marker = fmt::format("kgauge_entry{} = ", launch);
  const size_t at = ptx.find(marker);
  if (at == std::string::npos)
    fail(code.launches[launch].entry_where, "nvcc gave no kernel for '{}'; name a __global__ function",
         code.launches[launch].entry);
  return ptx.substr(at + marker.size(), ptx.find(';', at) - at - marker.size());
}

Strings nvcc_command(const Code& code, const CudaTarget& target, const Path& nvcc) {
  Strings arguments{nvcc, "--expt-relaxed-constexpr"};
  append(arguments,
         cuda_flags(code, target, fmt::format("-gencode=arch=compute_{0},code=sm_{0}", architecture(target))));
  return arguments;
}

Built run_nvcc(Strings arguments, const BuildFolder& folder, const std::string& unit, const Strings& last) {
  const bool on_host = folder.code().on_host();
  const Path product = folder.path() / "product";
  append(arguments, folder.include_flags());
  append(arguments, {folder.write("unit.cu", unit), "-o", product});
  append(arguments, last);
  const auto run = [&] {
    std::vector<Resources> kernels;
    const auto sift = [&](std::string& log) { kernels = take_ptxas_figures(log); };
    Built built = run_toolchain({arguments, "-Xcompiler", on_host, sift}, folder, product);
    built.facts.kernels = std::move(kernels);
    return built;
  };
  // Extended lambdas make every build a fifth slower, and kernels seldom have one, so there they are a second try.
  try {
    if (!on_host) return run();
  } catch (const Error& error) {
    if (!has_text(lower_case(error.what()), "lambda")) throw;
  }
  arguments.emplace_back("--extended-lambda");
  return run();
}

// nvcc does not say which host compiler it uses, and that is gcc unless a flag names another.
std::string nvcc_digest(const Strings& command) {
  return digest(
      {toolchain_digest({command[0]}), find_program("gcc") ? compiler_version({"gcc"}) : "", digest(command)});
}

// NVRTC's options that name no file.
const Strings kHarmlessToNvrtc{"-D",
                               "-U",
                               "--define-macro",
                               "--undefine-macro",
                               "-O",
                               "-std",
                               "--std",
                               "-arch",
                               "--gpu-architecture",
                               "sm_",
                               "c++",
                               "-use_fast_math",
                               "--use_fast_math",
                               "-fmad",
                               "--fmad",
                               "-ftz",
                               "--ftz",
                               "-prec-",
                               "--prec-",
                               "-maxrregcount",
                               "--maxrregcount",
                               "-lineinfo",
                               "--generate-line-info",
                               "-G",
                               "--device-debug",
                               "-w",
                               "-restrict",
                               "--restrict",
                               "-default-device",
                               "-extra-device-vectorization",
                               "--extra-device-vectorization",
                               "-expt-",
                               "--expt-",
                               "-diag-",
                               "--diag-",
                               "-Xptxas",
                               "--ptxas-options",
                               "-v",
                               "-dlcm",
                               "-dscm"};

// Its binary is empty if the file is one for nvcc.
Artifact try_nvrtc(const Source& source, const Code& code, const CudaTarget& target) {
  Strings options = cuda_flags(code, target, "-arch=sm_" + architecture(target));
  // Device code is always optimised, and NVRTC refuses to be told so.
  std::erase_if(options, [](const std::string& flag) { return flag.starts_with("-O") || has_text(flag, "-expt-"); });
  const Strings key{nvrtc_identity(), digest(options), digest(entries_of(code)),
                    embedded_source("device/cuda/kernels/signature.h"), listing_key(code)};
  return source.cached_build(key, [&]() -> Built {
    options.push_back("-I" + Path(code.source).parent_path().string());
    for (const Strings& folders : {code.include, toolkit().include_folders}) {
      for (const std::string& folder : folders) options.push_back("-I" + folder);
    }
    NvrtcResult result = compile_with_nvrtc(kernel_unit(source, code, false), options, entries_of(code));
    const BuildFolder folder(code);
    const CodeFacts facts{take_ptxas_figures(result.log),
                          result.succeeded ? listing_of(folder, result.cubin) : Listing{}};
    if (!result.succeeded && exceeds_device(result.log)) folder.fail_with(result.log);
    if (!result.succeeded && !find_nvcc())
      folder.fail_with(result.log + "\nIf the file needs host headers, it needs nvcc; " + kHowToGetNvcc);
    std::vector<Anchored> folders = include_anchors(code);
    folders.push_back({Anchored::kWorkingFolder});  // the unit's own
    return {result.succeeded ? packed(CudaBinary{"nvrtc", result.cubin, result.symbols}) : "",
            folder.tidied(result.log), scan_includes(code, source.text(), folders, kHarmlessToNvrtc), facts};
  });
}

Path required_nvcc(const Code& code) {
  const std::optional<Path> nvcc = find_nvcc();
  if (!nvcc)
    fail(code.where, "{} needs nvcc, which is not installed; {}",
         code.on_host() ? "a launcher" : "a file with PyTorch's headers", kHowToGetNvcc);
  return *nvcc;
}

Artifact kernels_by_nvcc(const Source& source, const Code& code, const CudaTarget& target) {
  const Strings command = nvcc_command(code, target, required_nvcc(code));
  const Strings key{"cubin", nvcc_digest(command), digest(entries_of(code)),
                    embedded_source("device/cuda/kernels/signature.h"), listing_key(code)};
  return source.cached_build(key, [&] {
    const BuildFolder folder(code);
    Built built =
        run_nvcc(command, folder, kernel_unit(source, code, true), {"-cubin", "-keep", "-keep-dir", folder.path()});
    CudaBinary binary{"nvcc", std::move(built.binary)};
    const std::string ptx = read_file(folder.path() / "unit.ptx");
    for (size_t i = 0; i < code.launches.size(); ++i) binary.symbols.push_back(symbol_in_ptx(ptx, i, code));
    built.facts.listing = listing_of(folder, binary.image);
    built.binary = packed(binary);
    return built;
  });
}

std::string constant_finders(const Source& source, const Code& code) {
  std::string text;
  for (const std::string& name : code.constants) {
    if (!has_text(source.text(), name) && !has_text(code.prelude, name)) continue;
    text += fmt::format(
        "extern \"C\" __attribute__((visibility(\"default\"))) void kgauge_constant_{0}(void** kgauge_at, size_t* "
        "kgauge_size) {{ "
        "cudaGetSymbolAddress(kgauge_at, {0}); *kgauge_size = sizeof({0}); }}\n",
        name);
  }
  return text;
}

// These keep their state in handles, and in the context.
bool is_nvidias(const Path& library) {
  const Strings starts{"libcuda",  "libcublas",   "libcufft", "libcurand", "libcusolver", "libcusparse",
                       "libcudnn", "libcutensor", "libnv",    "libnpp",    "libnccl"};
  return std::any_of(starts.begin(), starts.end(),
                     [&](const std::string& start) { return library.filename().string().starts_with(start); });
}

// Pip's packages have libcublas.so.13, and not the libcublas.so that -lcublas looks for.
std::string by_versioned_name(const std::string& word) {
  const std::optional<Path> file = word.starts_with("-l") ? toolkit_library_file(word.substr(2)) : std::nullopt;
  return file && !is_file(Path(*file).replace_extension()) ? "-l:" + file->filename().string() : word;
}

Artifact launchers_by_nvcc(const Source& source, const Code& code, const CudaTarget& target) {
  const CallerStyle style{
      .type_name = cuda_type_name, .stream_type = "cudaStream_t", .failure = "kgauge::last_cuda_error()"};
  const std::string callers = generate_callers(code, style, false) + constant_finders(source, code);
  const std::string header = narrow_type_headers(code, callers) + embedded_source("device/cuda/kernels/launcher.cuh");
  const auto rpath = [](const std::string& folder) { return Strings{"-Xlinker", "-rpath=" + folder}; };
  Strings command = nvcc_command(code, target, required_nvcc(code));
  // The shared runtime starts once for all cases, where a static one would start again for each.
  append(command, {"-shared", "-cudart=none", "-Xcompiler", "-O2,-fPIC,-fvisibility=hidden"});
  if (!has_flag(code, {"-ccbin", "--compiler-bindir"})) append(command, {"-Xcompiler", "-fopenmp"});
  Strings link = link_arguments(code, rpath);
  link.emplace_back("-lcudart");
  for (std::string& word : link) word = by_versioned_name(word);
  for (const std::string& folder : toolkit().library_folders) {
    append(link, rpath(folder));
    link.push_back("-L" + folder);
  }
  const auto build = [&] {
    const std::string unit = source.unit(header) + generate_callers(code, style) + constant_finders(source, code);
    const BuildFolder folder(code);
    Strings last = link;
    if (code.explained) append(last, {"-keep", "-keep-dir", folder.path()});
    Built built = run_nvcc(command, folder, unit, last);
    for (const Path& kept :
         {folder.path() / "unit.cubin", folder.path() / ("unit.sm_" + architecture(target) + ".cubin")}) {
      if (is_file(kept)) built.facts.listing = listing_of(folder, read_file(kept));
    }
    return built;
  };
  return source.cached_build(
      {nvcc_digest(command), digest(link), header, callers, listing_key(code)}, build,
      [](Artifact& artifact, const Strings& read) { find_libraries(artifact, read, is_nvidias); });
}

}  // namespace

std::string cuda_type_name(DType type) { return kernel_type(&Spellings::cuda, type); }

Artifact compile_for_cuda(const Code& code, const CudaTarget& target) {
  const std::string extension = lower_case(Path(code.source).extension().string());
  if (extension == ".ptx" || extension == ".cubin") {
    if (code.on_host())
      fail(code.where, "a {} file holds no host function; give the kernel a `grid` and a `block`", extension);
    const std::string image(without_bom(read_file(code.source)));
    Artifact artifact = given_artifact(code, packed(CudaBinary{"given", image, entries_of(code)}));
    if (extension == ".cubin") artifact.facts.listing = listing_of(BuildFolder(code), image);
    return artifact;
  }
  const Source source(code);
  if (includes_torch(source.text())) {
    const Code extended = with_torch(code, true);
    return (code.on_host() ? launchers_by_nvcc : kernels_by_nvcc)(Source(extended), extended, target);
  }
  if (code.on_host()) return launchers_by_nvcc(source, code, target);
  Artifact artifact = try_nvrtc(source, code, target);
  return artifact.binary.empty() ? kernels_by_nvcc(source, code, target) : std::move(artifact);
}

CudaBinary cuda_binary_of(const Code& code, const Artifact& artifact) {
  return code.on_host() ? CudaBinary{"nvcc", artifact.binary} : unpacked<CudaBinary>(artifact.binary);
}

std::string compile_cuda_routines(const std::string& source, const CudaTarget& target) {
  // Without fused multiply-adds, fills are bit for bit those of every other device.
  const Strings options{fmt::format("-arch=sm_{}", target.capability), "-std=c++17", "-fmad=false"};
  return cached(digest({nvrtc_identity(), digest(options), source}), [&] {
    const NvrtcResult result = compile_with_nvrtc(source, options, {});
    if (!result.succeeded)
      fail({}, "NVRTC cannot build kgauge's own checks; install a CUDA toolkit that knows this GPU:\n{}", result.log);
    return result.cubin;
  });
}

}  // namespace kgauge
