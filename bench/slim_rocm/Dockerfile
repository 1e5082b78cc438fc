# Debian's ROCm libraries, and a comparison of their code for gfx90a before and after slimming.
# docs/slim.md has the commands.
# slipway: context sid=bootstrap://sid

FROM sid AS rocm
RUN apt-get update && apt-get install -y --no-install-recommends \
      libhipblaslt1 libmiopen1 librocblas4 librocfft0 librocrand1 librocsolver0 librocsparse1 && \
    apt-get distclean

FROM sid AS judge
RUN apt-get update && apt-get install -y --no-install-recommends llvm-22
RUN --mount=source=list_code.sh,target=/list_code.sh --mount=from=rocm:whole,target=/image \
    sh /list_code.sh gfx90a >/whole
RUN --mount=source=list_code.sh,target=/list_code.sh --mount=from=rocm:slim,target=/image \
    sh /list_code.sh gfx90a >/slim
RUN test -s /whole && diff /whole /slim && cut -d ' ' -f 1 /slim | sort | uniq -c
