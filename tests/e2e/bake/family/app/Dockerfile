FROM foundation AS tools
RUN pwd > tools

FROM foundation
ARG TORCH
RUN --mount=type=secret,id=token echo "$TORCH $FOUNDATION $(wc -c < /run/secrets/token)" > torch
ARG GPU EXTRA=unset
RUN echo "$GPU $EXTRA" > gpu
COPY --from=data weights .
COPY Dockerfile .
ENTRYPOINT ["app"]
