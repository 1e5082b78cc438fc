#pragma once

// Keeps a working tree's untracked clutter, such as .venv, .env and checkpoints, out of an image.

#include "stack/stack.hpp"

namespace slipway::stack {

// The files and directories that the host's git ignores, relative to `directory`.
// A directory that is in no repository still has its .gitignore files honoured.
Strings ignored_paths_in(const fs::path& directory);

// Sets Source::ignored for each editable component from a local directory.
void note_ignored_files(Stack& stack);

}  // namespace slipway::stack
