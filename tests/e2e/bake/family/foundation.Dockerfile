FROM base
ARG PYTHON
RUN echo "$PYTHON" > /python
ENV FOUNDATION=1
WORKDIR /work
CMD ["foundation"]
