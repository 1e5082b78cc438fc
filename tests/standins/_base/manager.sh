#!/bin/bash
# Stands in for apt-get, dnf, microdnf and rpm: notes the packages that it is asked for, and installs none.
set -eu
if [[ $0 == */rpm ]]; then
  [[ $1 == -qa ]] && sort -u /var/lib/standin/packages | sed 's/.*/  "&": "0"/'
  exit
fi
while (($#)) && [[ $1 != install ]]; do shift; done
for word in "${@:2}"; do
  [[ $word == -* ]] || echo "$word" >>/var/lib/standin/packages
  [[ $word != g++-* ]] || { ln -sf g++ "/usr/bin/$word" && ln -sf gcc "/usr/bin/gcc-${word#*-}"; }
done
