#!/bin/sh
# Runs Slipway on the libraries beside it, whatever the host's are and whatever LD_LIBRARY_PATH says.
self=$(readlink -f -- "$0") || exit 3
own=${self%/bin/*}/lib/slipway
exec "$own/slipway" --library-path "\$ORIGIN" "$own/program" "$@"
