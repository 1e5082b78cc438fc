#pragma once

// Makes a compiler's process produce a cached result, in place of running the compiler.

#include "compiles/recording.hpp"
#include "sandbox/compile/tracee.hpp"

namespace slipway::sandbox {

// Writes the outputs, and prints the messages. Returns false if an output cannot be written, or is a link.
// The compiler should then run, and deal with the output in its own way.
bool replay(Puppet& puppet, const compiles::Recorded& result, const compiles::FileView& files);

}  // namespace slipway::sandbox
