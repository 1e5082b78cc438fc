# The files that bench/nodes.py needs for its simulation of "poco": the real build's graph and times, and the
# programs of an image that replays them. The context `bench` has the sleeping compiler.
ARG BASE
FROM $BASE AS tools
COPY --from=bench sleeping_compiler.c /
RUN mkdir -p /tools/bin && gcc -static -O1 sleeping_compiler.c -o /tools/bin/gcc \
 && for program in ninja sh sleep touch; do \
      cp --dereference "/usr/bin/$program" /tools/bin/; \
      cp --dereference --parents $(ldd "/usr/bin/$program" | grep -o '/[^ ]*') /tools; \
    done

FROM scratch
COPY --from=tools /tools /
