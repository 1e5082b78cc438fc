# shellcheck shell=bash
# Supplies the files of a CUDA toolkit that NVIDIA's wheels lack. compile/cuda.sh and link_cuda_wheels.sh source this file.

# add_linker_symlinks CUDA_HOME
# Wheels cannot hold symlinks, so they lack the names that the linker looks for:
# lib64, and libNAME.so beside each libNAME.so.VERSION.
add_linker_symlinks() {
  local cuda_home=$1 library linker_name
  if [[ ! -e $cuda_home/lib64 ]]; then
    ln -s lib "$cuda_home/lib64"
  fi
  for library in "$cuda_home"/lib/*.so.* /opt/python/lib/python3*/site-packages/nvidia/*/lib/*.so.*; do
    linker_name=${library%%.so.*}.so
    if [[ -e $library && ! -e $linker_name ]]; then
      ln -sf "${library##*/}" "$linker_name"
    fi
  done
}

# write_driver_stub CUDA_HOME
# A project that calls the driver links against a stub of libcuda, which NVIDIA's wheels lack.
# This stub has each function that the driver's headers name, and each function reports that it is a stub.
write_driver_stub() {
  local cuda_home=$1 stub_error=34 # CUDA_ERROR_STUB_LIBRARY
  [[ ! -e $cuda_home/lib/stubs/libcuda.so && -e $cuda_home/include/cuda.h ]] || return 0
  mkdir -p "$cuda_home/lib/stubs"
  # The headers add the suffixes _ptds and _ptsz with macros, for programs with a stream for each thread.
  cat "$cuda_home"/include/cuda{,[A-Z]*}.h | grep -aoP '\bcu[A-Z]\w+' | sed -E 's/_pt(ds|sz)$//' | sort -u |
    sed 'p; s/$/_ptds/; p; s/ptds$/ptsz/' | sed "s/.*/int &(void) __attribute__((alias(\"stub\")));/" |
    cat <(echo "static int stub(void) { return $stub_error; }") - >/tmp/libcuda.c
  gcc -shared -fPIC -Wl,-soname,libcuda.so.1 -o "$cuda_home/lib/stubs/libcuda.so" /tmp/libcuda.c
  rm /tmp/libcuda.c
}
