// Default options for AddressSanitizer. Only a sanitized build links this file.

// The runtime of Clang 14 guesses the extent of a library's thread-local block from the block's address.
// For some addresses the guess is wrong, and the leak check crashes at exit (google/sanitizers#1322).
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the runtime calls this name
extern "C" const char* __asan_default_options() { return "intercept_tls_get_addr=0"; }
