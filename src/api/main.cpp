// kgauge::main.
#include "kgauge/benchmark.hpp"

int main(int argc, char** argv) { return kgauge::api::run_main(argc, argv); }
