# A lobby, Valkey and two nodes on one machine. See docs/admins/containers.md.
#
# It reads these variables from the file .env beside it:
#   VALKEY_PASSWORD   required; letters and digits, since it goes into a URL
#   RETICK_BIND       the address that ports are published on; by default only this machine's
#   RETICK_SITE       the scheme and host at which players reach this machine, with no port

name: retick

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-retick: &retick
  <<: *confined
  image: localhost/retick
  # Process 1 ignores SIGTERM until it has a handler, so a stop during start-up would be lost.
  init: true
  tmpfs: [/tmp]
  networks: [players, store]
  environment:
    RETICK_STORE: redis://:${VALKEY_PASSWORD:?put a password in deploy/.env}@valkey:6379

x-node: &node
  <<: *retick
  # The lobby's service builds the image.
  pull_policy: never
  # A stop lets matches finish. This must be longer than `drain_ms`.
  stop_grace_period: 11m
  # Services stop in the opposite order, so the lobby is still there to store the last results.
  depends_on:
    lobby: { condition: service_healthy }

services:
  valkey:
    <<: *confined
    image: docker.io/valkey/valkey:9-alpine
    user: valkey
    networks: [store]
    environment:
      # valkey-cli reads this name, so the health check needs no flag for it.
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?put a password in deploy/.env}
    # The config comes on standard input, which keeps the password out of the process list.
    entrypoint:
      - sh
      - -c
      - |
        exec valkey-server - <<END
        bind 0.0.0.0
        port 6379
        requirepass "$$REDISCLI_AUTH"
        save ""
        maxmemory 1gb
        maxmemory-policy noeviction
        END
    healthcheck:
      test: [CMD-SHELL, "valkey-cli -p 6379 ping | grep -q PONG"]
      interval: 5s

  lobby:
    <<: *retick
    build: { context: .., dockerfile: deploy/Containerfile }
    depends_on:
      valkey: { condition: service_healthy }
    volumes: ["lobby:/var/lib/retick"]
    ports:
      - ${RETICK_BIND:-127.0.0.1}:7450:7450/tcp
      - ${RETICK_BIND:-127.0.0.1}:7450:7450/udp

  # A node tells peers the UDP port that it listens on, so it is published under the same number.
  node-1:
    <<: *node
    command: node --name node-1 --listen 0.0.0.0:7451 --public-url ${RETICK_SITE:-http://127.0.0.1}:7451
    volumes: ["node-1:/var/lib/retick"]
    ports:
      - ${RETICK_BIND:-127.0.0.1}:7451:7451/tcp
      - ${RETICK_BIND:-127.0.0.1}:7451:7451/udp
    healthcheck:
      test: [CMD, curl, --fail, --silent, --show-error, --noproxy, "*", "http://127.0.0.1:7451/healthz"]

  node-2:
    <<: *node
    command: node --name node-2 --listen 0.0.0.0:7452 --public-url ${RETICK_SITE:-http://127.0.0.1}:7452
    volumes: ["node-2:/var/lib/retick"]
    ports:
      - ${RETICK_BIND:-127.0.0.1}:7452:7452/tcp
      - ${RETICK_BIND:-127.0.0.1}:7452:7452/udp
    healthcheck:
      test: [CMD, curl, --fail, --silent, --show-error, --noproxy, "*", "http://127.0.0.1:7452/healthz"]

networks:
  players:
  # Whoever can write to Valkey can run scripts on the nodes, so its network has no way out.
  store:
    internal: true

volumes:
  lobby:
  node-1:
  node-2:
