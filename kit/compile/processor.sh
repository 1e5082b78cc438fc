# shellcheck shell=bash
# Keeps the build host's processor out of the results. environment.sh sources this file.
#
# With -march=native, a compiler uses every instruction of the build host, and the image then crashes on an older
# processor. The flag is replaced inside the compilers, because nvcc and rustc do not call them through a shim.

# Prints the processor that takes the place of "native".
choose_processor() {
  if [[ -n ${SLIPWAY_CPU:-} ]]; then
    echo "$SLIPWAY_CPU"
  elif [[ $(uname -m) == aarch64 ]]; then
    echo armv8-a
  elif "$SHIMS/cc" -march=x86-64-v2 -E -x c /dev/null >/dev/null 2>&1; then
    echo x86-64-v2
  else
    echo nehalem # the same instructions, for a compiler from before 2021
  fi
}

# write_gcc_specs GCC PROCESSOR
# GCC reads the file `specs` of its library directory in place of its built-in rules.
# The rule self_spec edits the command line: %<FLAG removes a flag.
write_gcc_specs() {
  local gcc=$1 rule libgcc specs
  rule="%{march=native:%<march=native -march=$2} %{mcpu=native:%<mcpu=native -march=$2}"
  rule+=" %{mtune=native:%<mtune=native}"
  libgcc=$("$gcc" -print-libgcc-file-name)
  specs=${libgcc%/*}/specs
  if [[ ! -e $specs ]]; then
    "$gcc" -dumpspecs >/tmp/specs
    mv /tmp/specs "$specs"
  fi
  grep -qF -- "$rule" "$specs" || printf '*self_spec:\n+ %s\n\n' "$rule" >>"$specs"
}

replace_native_processor() {
  local processor gcc
  processor=$(choose_processor)
  [[ $processor != native ]] || return 0
  "$SHIMS/cc" "-march=$processor" -E -x c /dev/null >/dev/null ||
    die "the compiler of $COMPONENT does not know the processor $processor" "correct the stack's key cpu"

  for gcc in "$SHIMS/cc" /usr/bin/gcc; do
    # Clang has no such option.
    if "$gcc" -dumpspecs >/dev/null 2>&1; then
      write_gcc_specs "$gcc" "$processor"
    fi
  done
  # Clang applies these edits to its command line. "#" keeps clang from printing the edits.
  # The brackets keep the compile cache from taking the edits for flags that depend on the host.
  export CCC_OVERRIDE_OPTIONS="# s/^-m(arch|cpu)=[n]ative$/-march=$processor/ s/^-mtune=[n]ative$/-mtune=generic/ ${CCC_OVERRIDE_OPTIONS:-}"
}
