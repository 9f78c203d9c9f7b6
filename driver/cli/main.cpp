#include "driver/cli/commands.h"

int main(int argc, char** argv) { return tirc::cli::main(argc, argv); }
