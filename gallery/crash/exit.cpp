// Host functions that leave by another door.
#include <cstdlib>

void exit_with_success() { std::exit(EXIT_SUCCESS); }

struct Unsupported {};

void throw_own_type() { throw Unsupported{}; }
