# The first must have Bun and a shell, and the second glibc. See docs/reference/installation.md.
ARG BUILD_IMAGE=docker.io/oven/bun:1.5.0
ARG RUNTIME_IMAGE=gcr.io/distroless/base-debian12:nonroot

FROM ${BUILD_IMAGE} AS build
WORKDIR /rouse
COPY package.json bun.lock bunfig.toml ./
# The optional dependencies are copies of Bun.
RUN bun install --frozen-lockfile --production --omit=optional --ignore-scripts
COPY tsconfig.json ./
COPY scripts scripts
COPY routes routes
COPY src src
RUN bun scripts/build.ts /out/rouse

FROM ${RUNTIME_IMAGE}
COPY --from=build /out/rouse /usr/local/bin/rouse
COPY LICENSE /usr/share/doc/rouse/LICENSE
USER 65532:65532
EXPOSE 8080 8443 9090
ENTRYPOINT ["/usr/local/bin/rouse"]
CMD ["--help"]
