# shellcheck shell=bash
# link_cuda_wheels.sh
# Makes NVIDIA's wheels in an image usable as a CUDA toolkit, for packages that compile kernels at run time.
# Such packages look in /usr/local/cuda. A toolkit of the base image keeps that place.

# shellcheck source=kit/system/common.sh
. /mnt/kit/system/common.sh
# shellcheck source=kit/system/cuda_wheels.sh
. /mnt/kit/system/cuda_wheels.sh

site_packages=$("$PYTHON" -I -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
for cuda_home in "$site_packages"/nvidia/cu[0-9]*; do
  [[ -x $cuda_home/bin/nvcc && ! -e /usr/local/cuda ]] || continue
  add_linker_symlinks "$cuda_home"
  if has_program gcc; then
    write_driver_stub "$cuda_home"
  fi
  ln -s "$cuda_home" /usr/local/cuda
done
