#pragma once

// Tracks single and double quotes while shell-like text is scanned from left to right.

namespace slipway::dockerfile {

class QuoteState {
 public:
  // Call this function for each character that is not escaped. Returns true if `c` opens or closes a quote.
  // A single quote inside double quotes is an ordinary character, and so is the reverse.
  bool update(char c) {
    if (is_open()) {
      if (c != open_quote_) return false;
      open_quote_ = kNoQuote;
      return true;
    }
    if (c != '"' && c != '\'') return false;
    open_quote_ = c;
    return true;
  }

  bool is_open() const { return open_quote_ != kNoQuote; }
  bool in_single_quotes() const { return open_quote_ == '\''; }

 private:
  static constexpr char kNoQuote = '\0';
  char open_quote_ = kNoQuote;
};

}  // namespace slipway::dockerfile
