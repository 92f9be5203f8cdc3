FROM oven/bun:1.5.0 AS build
WORKDIR /rouse
COPY package.json bun.lock bunfig.toml ./
RUN bun install --frozen-lockfile --production --ignore-scripts
COPY tsconfig.json ./
COPY scripts scripts
COPY routes routes
COPY src src
RUN bun scripts/build.ts /out/rouse

# The executable needs glibc and nothing else.
FROM gcr.io/distroless/base-debian12:nonroot
COPY --from=build /out/rouse /usr/local/bin/rouse
USER 65532:65532
EXPOSE 8080 8443 9090
ENTRYPOINT ["/usr/local/bin/rouse"]
CMD ["--help"]
