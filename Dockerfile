FROM rust:1.100-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package seamgate && mkdir /data

FROM debian:trixie-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/seamgate /usr/local/bin/seamgate
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
ENV SEAMGATE_LEDGER=/data/ledger.db SEAMGATE_LISTEN=0.0.0.0:8787
EXPOSE 8787
ENTRYPOINT ["seamgate"]
CMD ["serve", "/rules/rules.sprout"]
