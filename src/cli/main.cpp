// The kgauge program.
#include "cli/command_line.h"

int main(int argc, char** argv) { return kgauge::command_line(argc, argv); }
