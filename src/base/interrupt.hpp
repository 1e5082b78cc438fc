#pragma once

namespace slipway {

// From now on SIGINT, SIGTERM and SIGHUP ask the work to stop, so that it unwinds and cleans up. A second
// signal ends the process at once. A closed pipe is an error of the write, not a signal.
void catch_interrupts();

// Asks for the same stop as a signal does.
void interrupt();

// The signal that asked for a stop, or 0.
int interrupting_signal();
inline bool interrupted() { return interrupting_signal() != 0; }
// Long loops call this.
void throw_if_interrupted();
// A descriptor that becomes readable on interruption, for waits that use poll.
int interrupt_descriptor();

}  // namespace slipway
