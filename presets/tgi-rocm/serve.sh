#!/bin/sh
# Starts the launcher, once the loader knows of the libraries that the container's runtime has mounted.
[ ! -w /etc/ld.so.cache ] || ldconfig
exec text-generation-launcher "$@"
