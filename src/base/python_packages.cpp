#include "base/python_packages.h"

#include "base/process.h"

namespace kgauge {
namespace {

std::optional<PythonFolders>& given_python_folders() {
  static std::optional<PythonFolders> folders;
  return folders;
}

PythonFolders ask_python() {
  if (!find_program(python_program())) return {};
  // The first entry of its path is the working folder.
  const Finished asked = run_program({{python_program(), "-c",
                                       "import sys; del sys.path[0]; import sysconfig; print('', "
                                       "sysconfig.get_path('include'), *sys.path, '', sep='\\0')"}});
  const Strings parts = split(asked.output, '\0');
  if (!asked.succeeded() || parts.size() < 3) return {};
  return {{parts.begin() + 2, parts.end() - 1}, parts[1]};
}

}  // namespace

std::string python_program() { return environment("KGAUGE_PYTHON", "python3"); }

void use_python_folders(PythonFolders folders) { given_python_folders() = std::move(folders); }

const PythonFolders& python_folders() {
  static const PythonFolders folders = given_python_folders() ? *given_python_folders() : ask_python();
  return folders;
}

std::optional<Path> find_in_python_packages(const Path& relative) {
  for (const std::string& folder : python_folders().packages) {
    if (const Path path = Path(folder) / relative; path.is_absolute() && (is_file(path) || is_folder(path)))
      return path;
  }
  return std::nullopt;
}

}  // namespace kgauge
