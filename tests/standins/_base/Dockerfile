# The bases of a rehearsal: Debian's Python and compilers, with stand-ins for ROCm, CUDA and the package manager.
FROM debian AS common
COPY standin.py /usr/lib/python3.11/
COPY standin.cmake /opt/
COPY compiler.sh /opt/rocm-0/llvm/bin/clang++
COPY compiler.sh /usr/local/cuda/bin/nvcc
COPY manager.sh /opt/
COPY amd_smi /opt/rocm-0/share/amd_smi
RUN <<'SH'
set -eu
mkdir -p /var/lib/standin /opt/rocm-0/bin /opt/rocm-0/lib /opt/rocm-0/include/hsa
touch /var/lib/standin/packages
rm /usr/bin/apt-get /usr/bin/dpkg-query
ln -s rocm-0 /opt/rocm
cd /opt/rocm
for name in hipcc amdclang amdclang++; do
  printf '#!/bin/sh\nexec /opt/rocm/llvm/bin/clang++ "$@"\n' >bin/$name
  chmod +x bin/$name
done
echo old >include/hsa/hsa.h
mkdir .info && echo 7.1.0 >.info/version
for library in libamdhip64.so.7 libhiprtc.so.7 libhsa-runtime64.so.1 librccl.so.1 librocprofiler-sdk.so.1; do
  bin/hipcc --offload-arch=stock -Wl,-soname,$library -o lib/$library.99.0
  ln -s $library.99.0 lib/$library
  ln -s $library lib/${library%.*}
done
echo /opt/rocm/lib >/etc/ld.so.conf.d/rocm.conf
python3 -m venv --without-pip /opt/app-root
printf '#!/bin/sh\necho Jupyter "$@"\n' >/opt/app-root/bin/start-notebook.sh
chmod +x /opt/app-root/bin/start-notebook.sh
SH
ENV PATH=/opt/app-root/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

FROM common AS apt
RUN ln -s /opt/manager.sh /usr/bin/apt-get && ln -s /opt/manager.sh /usr/bin/dpkg-query

FROM common AS dnf
RUN ln -s /opt/manager.sh /usr/bin/rpm && ln -s /opt/manager.sh /usr/bin/dnf

FROM dnf AS microdnf
RUN mv /usr/bin/dnf /usr/bin/microdnf
