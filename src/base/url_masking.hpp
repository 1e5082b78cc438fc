#pragma once

// Keeps the passwords and tokens in URLs out of messages, logs and images.
// The functions locate credentials with the Url type, so they also work on invalid URLs.

#include <string>
#include <string_view>
#include <vector>

namespace slipway {

// How much mask_credentials() hides.
enum class Masking {
  // Writes "*" over everything from "://" to the last "@" before the next URL or the end of the text.
  // An "@" after an unmistakable host and path, as in "git+https://host/repository@v1", does not count.
  // Use this mode for the errors of other programs and for invalid settings, where a password may contain
  // even spaces and quotes, and where hiding too much does little harm.
  Everything,
  // Writes "x" over the password, or over a lone user name in an HTTP URL, since that name may be a token.
  // A URL ends at white space or a quote. A $VARIABLE in place of the password stays visible.
  // Use this mode for shell commands and lines of a Dockerfile, which must stay readable.
  PasswordOnly,
};

// Overwrites the credentials of every URL in `text`. The length is unchanged, so columns stay valid.
std::string mask_credentials(std::string text, Masking masking = Masking::Everything);

// Replaces the password or lone user name of an http or https URL with "xxxxx", and likewise the password of
// an ssh or git URL. Other text is unchanged. The result goes into image history and stored names, so it does
// not reveal the length of the password.
std::string redacted_url(std::string_view url);

// A URL for a message. Control characters are escaped. The credentials and the fragment are removed, and so
// is the query, which may hold an access signature.
std::string display_url(std::string_view url);

struct TextRange {
  size_t offset = 0;
  size_t size = 0;
};

// The URLs in a shell command or a Dockerfile. A URL ends at white space, at a quote, or at the next URL.
std::vector<TextRange> find_urls(std::string_view text);

// Which part of a URL's query counts as a secret.
enum class SecretQuery {
  ByParameterName,  // the values of parameters with names such as "token" and "X-Amz-Signature"
  Whole,
};

// The secrets in one URL, in ascending order: what Masking::PasswordOnly hides, and then the query's secrets.
// A $VARIABLE counts as a secret here.
std::vector<TextRange> find_url_secrets(std::string_view url, SecretQuery secret_query);

}  // namespace slipway
