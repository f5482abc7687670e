// A benchmark program with sound kernels and unsound ones. A file named `mistake` in the working folder adds another.
#include <csignal>
#include <fstream>
#include <kgauge/kgauge.hpp>

namespace {

using kgauge::Args;

void scale(const Args& a, float factor, long skipped = 0) {
  const float* x = a.data<const float>("x");
  float* y = a.data<float>("y");
  for (long i = 0, n = a.integer("n") - skipped; i < n; ++i) y[i] = factor * x[i];
}

kgauge::Benchmark twice(const std::string& name) {
  return kgauge::benchmark(name).axis("n", {100, 200}).input("x", "f32[n]").output("y", "f32[n]");
}

std::string word_in(const char* file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

}  // namespace

KGAUGE_BENCHMARK("op")
    .op("relu")
    .axis("n", {8})
    .axis("T", {"f32"})
    .kernel("loop", "cpu",
            [](const Args& a) {
              for (long i = 0; i < a.elements("x"); ++i) a.data<float>("y")[i] = std::max(a.data<float>("x")[i], 0.0F);
            })
    .only_where("T == f32");

int main(int argc, char** argv) {
  const std::string mistake = word_in("mistake");
  const auto right = [](const Args& a) { scale(a, 2); };
  twice("sound")
      .check("n", {1})
      .formula("y[i] = 2 * x[i]")
      .kernel("plain", "cpu", [=](const Args& a) { scale(a, mistake == "factor" ? 3 : 2); })
      .kernel("swept", "cpu", [](const Args& a) { scale(a, static_cast<float>(a.real("A") * a.real("B"))); })
      .param("A,B", {1, 2, 0.5, 4})
      .kernel("gpu", "cuda", right)
      .only_where("n < 0");
  twice("by lambda")
      .reference([](const Args& a) {
        for (long i = 0; i < a.integer("n"); ++i) a.data<double>("y")[i] = 2 * a.data<double>("x")[i];
      })
      .kernel("right", "cpu", right)
      .kernel("off", "cpu", [](const Args& a) { scale(a, 2.001F); });
  twice("unsound")
      .formula("y[i] = 2 * x[i]")
      .kernel("crash", "cpu", [](const Args&) { std::raise(SIGSEGV); })
      .kernel("tail", "cpu", [](const Args& a) { scale(a, 2, 3); })
      .kernel("misspelt", "cpu", [](const Args& a) { a.data("z"); })
      .kernel("mistyped", "cpu", [](const Args& a) { a.data<double>("x"); })
      .kernel("last", "cpu", right);
  if (mistake == "formula") twice("bad").formula("y[i] = q[i]").kernel("k", "cpu", right);
  if (mistake == "order") twice("bad").precision("tf32").kernel("k", "cpu", right);
  if (mistake == "backend") twice("bad").kernel("k", "opencl", right);
  if (mistake == "empty") twice("bad");
  return kgauge::run_main(argc, argv);
}
