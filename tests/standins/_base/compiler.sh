#!/bin/bash
# Stands in for nvcc and ROCm's clang: makes a shared library that holds the text "targets=(TARGET...)".
set -eu
targets=() linker=() output=a.out
while (($#)); do
  case $1 in
    --list-gpu-code) printf 'sm_%s\n' 75 80 86 87 89 90 100 103 110 120 121 && exit ;;
    --version | --help) echo 'Cuda compilation tools, release 13.0, V13.0.88' && exit ;;
    --offload-arch=* | *code=*) targets+=("${1##*=}") ;;
    -Wl,*) linker+=("$1") ;;
    -o) output=$2 && shift ;;
  esac
  shift
done
printf '.section .rodata\n.asciz "targets=(%s)"\n.section .note.GNU-stack\n' "${targets[*]}" |
  /usr/bin/gcc -shared -nostdlib "${linker[@]}" -x assembler -o "$output" -
