#include "cli/app.hpp"
#include "commit.hpp"

int main(int argc, char** argv) { return slipway::cli::run_program({argv + 1, argv + argc}, kCommit); }
